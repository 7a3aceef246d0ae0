// Building elements. Children are nodes or text, never markup, so a column's name can't become an element.

export const byId = (id) => document.getElementById(id);

/** `h("p", { class: "note", onclick }, "text", node)`. A name that begins with `--` sets that CSS variable. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replace an element's children, leaving out those that are empty. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const smallButton = (label, onclick, attributes = {}) =>
  h("button", { type: "button", class: "small", onclick, ...attributes }, label);

/** Say something to a screen reader. */
export const announce = (text) => fill(byId("announcement"), text);

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}
