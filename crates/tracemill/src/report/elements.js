// Makes elements, and text of quantities. Text from a trace only ever becomes a text node.

/** @typedef {number | string} Integer One that a double would round comes as text. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, attributes = {}, children = []) {
  const made = document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  children.forEach((child) => made.append(child));
  return made;
}

/** @param {string} text @returns {HTMLElement} */
function hint(text) {
  return element('p', { class: 'hint' }, [text]);
}

/** @param {Integer} value @returns {string} */
function number(value) {
  const whole = Math.abs(Number(value)) >= 1e5;
  return Number(value).toLocaleString('en-US', whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 6 });
}

/** @param {Integer} length In nanoseconds. @returns {string} */
function duration(length) {
  const nanos = Math.round(Number(length));
  if (nanos < 1e3) return `${nanos} ns`;
  if (nanos < 1e6) return `${(nanos / 1e3).toFixed(2)} µs`;
  return nanos < 1e9 ? `${(nanos / 1e6).toFixed(2)} ms` : `${(nanos / 1e9).toFixed(3)} s`;
}

/** @param {string} unit @returns {(weight: Integer) => string} */
function weightIn(unit) {
  return unit === 'ns' ? duration : number;
}

/** @param {Integer} part @param {Integer} whole @returns {string} */
function percent(part, whole) {
  return `${((100 * Number(part)) / (Number(whole) || 1)).toFixed(1)}%`;
}

/** @param {string | null} name @param {Integer | null} id @returns {string} */
function owner(name, id) {
  return id === null ? (name ?? '(other)') : `${name ?? ''} [${id}]`.trimStart();
}
