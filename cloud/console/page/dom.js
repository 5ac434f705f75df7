// Builds elements. Text only ever becomes text nodes, so nothing that a user names can become markup.

/** @typedef {{[name: string]: string | number | boolean | null | undefined | ((event: any) => unknown)}} Attributes */

/** @type {(content: Content) => (Node | string)[]} */
function nodes(content) {
  if (Array.isArray(content)) return content.flatMap(nodes);
  // What is left out keeps its place, so that its neighbours stay as they are when it comes and goes.
  if (content === null || content === undefined || content === false) return [""];
  return [content instanceof Node ? content : String(content)];
}

/**
 * "onclick" and the like add listeners, and "--name" sets a CSS variable.
 * @type {<E extends HTMLElement | SVGElement>(element: E, attributes: Attributes, children: Content) => E}
 */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, attributes?: Attributes, ...children: Content[]) => HTMLElementTagNameMap[Tag]} */
export function h(tag, attributes = {}, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes?: Attributes, ...children: Content[]) => SVGElement} */
export function svg(tag, attributes = {}, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @type {(className: string, ...children: Content[]) => HTMLElement} */
export function div(className, ...children) {
  return h("div", { class: className }, children);
}

/** A canvas shows no difference, and a button with other words does something else. @type {(old: Node, node: Node) => boolean} */
function canStay(old, node) {
  if (node instanceof HTMLButtonElement) return old.isEqualNode(node);
  return !(node instanceof HTMLCanvasElement) && old.cloneNode().isEqualNode(node.cloneNode());
}

/**
 * Replaces only what differs, so that focus, selections and clicks survive a refresh.
 * @type {(parent: Node, ...content: Content[]) => void}
 */
export function patch(parent, ...content) {
  const wanted = nodes(content).map((node) => (typeof node === "string" ? new Text(node) : node));
  const present = [...parent.childNodes];
  wanted.forEach((node, index) => {
    const old = present[index];
    if (!old) parent.appendChild(node);
    else if (!canStay(old, node)) old.replaceWith(node);
    else if (old !== node) patch(old, [...node.childNodes]);
  });
  present.slice(wanted.length).forEach((node) => node.remove());
}
