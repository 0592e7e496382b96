// A table that sorts by any column.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Integer} key What it sorts by.
 * @property {(row: Row) => Node | string} show
 * @property {boolean} isText
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => Integer} key
 * @param {(value: Integer, row: Row) => Node | string} show
 * @returns {Column<Row>}
 */
function figure(title, key, show = number) {
  return { title, key, show: (row) => show(key(row), row), isText: false };
}

/** @template Row @param {string} title @param {(row: Row) => string} key @returns {Column<Row>} */
function text(title, key) {
  return { title, key, show: key, isText: true };
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {number} count How many there are, listed or not.
 * @param {Column<Row>[]} columns
 * @returns {HTMLElement}
 */
function table(rows, count, columns) {
  const body = element('tbody');
  /** @param {Column<Row>} column @returns {Record<string, string>} */
  const style = (column) => (column.isText ? { class: 'text' } : {});
  const lines = rows.map((row) => {
    const cells = columns.map((column) => element('td', style(column), [column.show(row)]));
    return { row, line: element('tr', {}, cells) };
  });
  const headings = columns.map((column) => {
    const button = element('button', {}, [column.title]);
    const heading = element('th', style(column), [button]);
    button.addEventListener('click', () => {
      const before = heading.getAttribute('aria-sort');
      const rises = before === null ? column.isText : before === 'descending';
      headings.forEach((other) => other.removeAttribute('aria-sort'));
      heading.setAttribute('aria-sort', rises ? 'ascending' : 'descending');
      lines.sort((one, other) => {
        const [first, second] = (rises ? [one, other] : [other, one]).map(({ row }) => column.key(row));
        return column.isText ? String(first).localeCompare(String(second)) : Number(first) - Number(second);
      });
      body.replaceChildren(...lines.map(({ line }) => line));
    });
    return heading;
  });
  body.replaceChildren(...lines.map(({ line }) => line));
  const all = element('table', {}, [element('thead', {}, [element('tr', {}, headings)]), body]);
  const rest = count > rows.length ? [hint(`These are ${number(rows.length)} of ${number(count)}.`)] : [];
  return element('div', {}, [element('div', { class: 'scroll' }, [all]), ...rest]);
}
