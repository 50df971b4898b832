// Builds elements. Strings only ever become text nodes, so a name or a log cannot be markup.

/** @param {Child} child @returns {(Node | string)[]} */
export function flatten(child) {
  return Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : [];
}

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children @returns {E}
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value || value === 0 || value === "") element.setAttribute(name, String(value));
  }
  element.append(...flatten(children));
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children @returns {HTMLElement} */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children @returns {SVGElement} */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Attributes} options @returns {string} */
export function queryString(options) {
  const given = Object.entries(options).filter(([, value]) => value || value === 0);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}
