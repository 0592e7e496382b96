// Each process's activity, and the command that cuts a range out.

/** @typedef {{pid: Integer | null, name: string | null, total: Integer, values: Integer[]}} ActivityRow */
/** @typedef {{source: string, unit: string, start_ns: Integer, step_ns: Integer, rows: ActivityRow[]}} Activity */

/** @type {Record<string, string>} */
const ACTIVITY_SOURCES = { cpu: 'Time on a processor', slices: 'Time inside slices', samples: 'The weight of samples' };
const SVG = 'http://www.w3.org/2000/svg';

/** A word that a shell reads back exactly. @param {string} word @returns {string} */
function quoted(word) {
  return /^[\w./:,+@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A time on the trace's clock, as an option takes it. @param {bigint} nanos @returns {string} */
function moment(nanos) {
  const digits = (nanos < 0n ? -nanos : nanos).toString().padStart(10, '0');
  return `@${nanos < 0n ? '-' : ''}${digits.slice(0, -9)}${`.${digits.slice(-9)}`.replace(/\.?0*$/, '')}s`;
}

/** @param {Integer[]} values @returns {SVGElement} */
function graph(values) {
  const peak = Math.max(...values.map(Number));
  // Whatever happened at all is at least a little high.
  const heights = values.map(Number).map((value) => value && Math.max(value / peak, 0.06));
  const [picture, outline] = [document.createElementNS(SVG, 'svg'), document.createElementNS(SVG, 'path')];
  outline.setAttribute('d', `M0 1${heights.map((height) => `V${(1 - height).toFixed(2)}h1`).join('')}V1z`);
  picture.setAttribute('viewBox', `0 0 ${values.length} 1`);
  picture.setAttribute('preserveAspectRatio', 'none');
  picture.append(outline);
  return picture;
}

/**
 * @param {Activity} activity
 * @param {string} reading The start of a command that reads the trace.
 * @returns {{parts: HTMLElement[], select: (start: bigint, end: bigint, pid: Integer | null) => void}}
 */
function timeline(activity, reading) {
  const { rows } = activity;
  const [origin, length] = [BigInt(activity.start_ns), Number(activity.step_ns) * rows[0].values.length];
  const range = element('div', { class: 'range', hidden: '' });
  const graphs = rows.map((row) => graph(row.values));
  const tracks = element('div', { class: 'tracks' }, [...graphs, range]);
  const command = element('code', { id: 'command' }, ['Drag across the timeline for the command that cuts that range out.']);
  const bounds = ['from', 'to'].map((id) => element('input', { id, type: 'number', step: 'any', min: '0' }));
  const narrows = element('input', { id: 'narrows', type: 'checkbox', disabled: '' });
  const narrowed = element('span', {}, ['one process']);
  const copy = element('button', { disabled: '' }, ['Copy']);
  /** @type {{start: bigint, end: bigint, pid: Integer | null}} */
  let chosen = { start: origin, end: origin + BigInt(length), pid: null };

  const show = () => {
    const { start, end, pid } = chosen;
    const [from, to] = [start, end].map((time) => Math.min(Math.max(Number(time - origin) / length, 0), 1));
    Object.assign(range.style, { left: `${100 * from}%`, width: `${100 * (to - from)}%` });
    range.hidden = copy.disabled = false;
    narrows.disabled = pid === null;
    narrowed.textContent = pid === null ? 'one process' : owner(rows.find((row) => row.pid === pid)?.name ?? null, pid);
    const process = narrows.checked && pid !== null ? ` --process ${pid}` : '';
    command.textContent = `${reading} --start ${moment(start)} --end ${moment(end)}${process} -o window.pftrace`;
  };
  /** @param {bigint} one @param {bigint} other @param {Integer | null} pid */
  const choose = (one, other, pid) => {
    const [start, end] = one <= other ? [one, other] : [other, one];
    chosen = { start, end: end > start ? end : start + BigInt(activity.step_ns), pid };
    show();
  };
  /** @param {bigint} one @param {bigint} other @param {Integer | null} pid */
  const select = (one, other, pid) => {
    choose(one, other, pid);
    [chosen.start, chosen.end].forEach((time, side) => (bounds[side].value = String(Number(time - origin) / 1e9)));
  };
  /** @param {PointerEvent} event @returns {bigint} */
  const timeAt = (event) => {
    const { left, width } = tracks.getBoundingClientRect();
    return origin + BigInt(Math.round(length * Math.min(Math.max((event.clientX - left) / width, 0), 1)));
  };
  tracks.addEventListener('pointerdown', (down) => {
    const pid = rows[graphs.findIndex((each) => down.composedPath().includes(each))]?.pid ?? null;
    const start = timeAt(down);
    select(start, start, pid);
    tracks.setPointerCapture(down.pointerId);
    tracks.onpointermove = (move) => select(start, timeAt(move), pid);
  });
  tracks.addEventListener('lostpointercapture', () => (tracks.onpointermove = null));
  for (const bound of bounds) {
    bound.addEventListener('input', () => {
      const typed = bounds.map((each, side) => (each.value === '' ? side * length : Math.round(1e9 * each.valueAsNumber)));
      if (typed.every(Number.isFinite)) choose(origin + BigInt(typed[0]), origin + BigInt(typed[1]), chosen.pid);
    });
  }
  narrows.addEventListener('change', show);
  copy.addEventListener('click', () => {
    // Only a page from a file or from HTTPS has a clipboard.
    getSelection()?.selectAllChildren(command);
    navigator.clipboard?.writeText(command.textContent ?? '');
  });

  const labels = rows.map((row) => {
    const name = owner(row.name, row.pid);
    const total = element('span', { class: 'hint' }, [weightIn(activity.unit)(row.total)]);
    return element('div', { class: 'label' }, [element('span', { title: name }, [name]), total]);
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => element('span', {}, [duration(share * length)]));
  const parts = [
    hint(`${ACTIVITY_SOURCES[activity.source]}, by process. Each row is scaled to its own peak.`),
    element('div', { class: 'timeline' }, [element('div', {}, labels), tracks, element('div', { class: 'axis hint' }, ticks)]),
    element('div', { class: 'controls' }, [
      element('label', {}, ['From ', bounds[0], ' s']),
      element('label', {}, ['to ', bounds[1], ' s']),
      element('label', {}, [narrows, ' only ', narrowed]),
      copy,
    ]),
    command,
  ];
  return { parts, select };
}
