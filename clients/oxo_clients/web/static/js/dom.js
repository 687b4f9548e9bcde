// Building elements. A string only ever becomes a text node, so nobody's name can be markup.

const SVG = "http://www.w3.org/2000/svg";

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "class") element.setAttribute(name, classes(value));
    else if (present(value) || value === "") element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter(present));
  return element;
}

const present = (value) => value !== null && value !== undefined && value !== false && value !== "";

export const classes = (names) => [names].flat().filter(Boolean).join(" ");

export const h = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS(SVG, tag), attributes, children);

/** Replace the children. The keyboard stays on the control with the same `data-key`, or the first. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement !== parent;
  const key = document.activeElement?.dataset.key;
  parent.replaceChildren(...children.flat(Infinity).filter(present));
  if (!focused) return;
  const controls = [...parent.querySelectorAll("[data-key]:enabled")];
  const heir = controls.find((control) => control.dataset.key === key) ?? controls[0];
  (heir ?? parent.closest("[tabindex]"))?.focus({ preventScroll: true });
}

export const button = (key, label, onclick, attributes = {}) =>
  h("button", { type: "button", "data-key": key, onclick, ...attributes }, label);

export const card = (title, ...children) =>
  h("section", { class: "card" }, title && h("h2", {}, title), children);

export const note = (...text) => h("p", { class: "soft" }, text);

export const stack = (...children) => h("div", { class: "stack" }, children);

export function heading(...text) {
  const element = h("h1", {}, text);
  document.title = `${element.textContent} · OXO Arena`;
  return element;
}

/** Single keys, unless they are being typed into a field. */
export function onKeys(signal, actions) {
  const listener = (event) => {
    const typing = event.target.matches("input[type=text], select");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (Object.hasOwn(actions, event.key)) {
      event.preventDefault();
      actions[event.key]();
    }
  };
  document.addEventListener("keydown", listener, { signal });
}

export function every(ms, signal, action) {
  const timer = setInterval(action, ms);
  signal.addEventListener("abort", () => clearInterval(timer));
}
