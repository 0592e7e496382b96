// A flame graph that zooms to the box that is clicked.

/** @typedef {{name: string, total: number, start: number, parent: Box | null, children: Box[]}} Box */

const BOX_HEIGHT = 20;
/** Narrower boxes, and those further below, show once a box near them is clicked. */
const NARROWEST_SHARE = 0.001;
const MOST_LEVELS = 200;
const MOST_CALLERS = 12;

/**
 * @param {[number, number, Integer][]} listed Depth first: an index into `names`, a depth and a total.
 * @param {string[]} names
 * @param {Integer} total
 * @returns {Box}
 */
function boxTree(listed, names, total) {
  /** @type {Box[]} */
  const path = [{ name: 'all threads', total: Number(total), start: 0, parent: null, children: [] }];
  for (const [name, depth, weight] of listed) {
    const parent = path[depth];
    const sibling = parent.children.at(-1);
    const start = sibling ? sibling.start + sibling.total : parent.start;
    path[depth + 1] = { name: names[name] || '(unnamed)', total: Number(weight), start, parent, children: [] };
    parent.children.push(path[depth + 1]);
  }
  return path[0];
}

/** @param {string} name @returns {string} */
function colourOf(name) {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 7);
  return `hsl(${12 + (hash % 42)} 88% ${66 + (hash % 11)}%)`;
}

/** @param {Box} root @param {string} unit @returns {HTMLElement[]} */
function flameGraph(root, unit) {
  const picture = element('div', { class: 'flame' });
  const search = element('input', { id: 'search', type: 'search', placeholder: 'Highlight a name', 'aria-label': 'Highlight a name' });
  const reset = element('button', { id: 'reset' }, ['Reset zoom']);
  const detail = element('span', { id: 'zoomed' });
  let zoomed = root;
  /** @param {Box} box @returns {string} */
  const describe = (box) => `${box.name}: ${weightIn(unit)(box.total)}, ${percent(box.total, root.total)}`;

  /** @param {Box} box @param {number} level @param {boolean} isAbove @returns {HTMLElement} */
  const drawn = (box, level, isAbove) => {
    const button = element('button', { title: describe(box) }, [box.name]);
    const [left, width] = isAbove ? [0, 1] : [(box.start - zoomed.start) / zoomed.total, box.total / zoomed.total];
    const background = colourOf(box.name);
    Object.assign(button.style, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${BOX_HEIGHT * level}px`, background });
    button.classList.toggle('above', isAbove);
    button.classList.toggle('match', search.value !== '' && box.name.toLowerCase().includes(search.value.toLowerCase()));
    button.addEventListener('click', () => zoom(box));
    return button;
  };
  /** @param {Box} box */
  const zoom = (box) => {
    zoomed = box;
    const above = [];
    for (let caller = box.parent; caller && above.length < MOST_CALLERS; caller = caller.parent) above.unshift(caller);
    picture.replaceChildren(...above.map((caller, level) => drawn(caller, level, true)));
    let [level, row] = [above.length, [box]];
    for (; row.length > 0 && level < MOST_LEVELS; level++) {
      row.forEach((each) => picture.append(drawn(each, level, false)));
      row = row.flatMap((each) => each.children).filter((child) => child.total >= NARROWEST_SHARE * box.total);
    }
    picture.style.height = `${BOX_HEIGHT * level}px`;
    reset.disabled = box === root;
    detail.textContent = describe(box);
  };
  reset.addEventListener('click', () => zoom(root));
  search.addEventListener('input', () => zoom(zoomed));
  zoom(root);
  return [element('div', { class: 'controls' }, [reset, search, detail]), element('div', { class: 'scroll' }, [picture])];
}
