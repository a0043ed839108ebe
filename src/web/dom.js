// Building elements. Strings only ever become text nodes, so nothing from a feed, page or model can be markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * An element. Attributes that start with "on" are listeners, and false or missing ones are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} attributes
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children. Focus returns to the control with the same `data-key`.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  const present = children.flat().filter((child) => child || child === 0);
  element.replaceChildren(...present.map((child) => (child instanceof Node ? child : String(child))));
  const same = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (same instanceof HTMLElement) same.focus();
}

/**
 * A link if the address is http or https, and plain text otherwise.
 * @param {string} address
 * @param {...(Child | Child[])} children
 */
export function link(address, ...children) {
  if (!/^https?:\/\//i.test(address)) return h("span", {}, ...children);
  return h("a", { href: address, title: address, target: "_blank", rel: "noopener noreferrer" }, ...children);
}

/**
 * A button whose failure is shown, and that ignores clicks while it works.
 * @param {string} label
 * @param {() => unknown} action
 * @param {Record<string, unknown>} attributes
 */
export function button(label, action, attributes = {}) {
  return h("button", { type: "button", "data-key": label, onclick: guarded(action), ...attributes }, label);
}

/**
 * A listener for a click or a submit.
 * @param {() => unknown} action
 * @returns {(event: Event) => Promise<void>}
 */
export function guarded(action) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await action();
    } catch (error) {
      notify(reason(error));
    } finally {
      busy = false;
    }
  };
}

/** @param {unknown} error */
export function reason(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let noticeTimer;

/** @param {...Child} children */
export function notify(...children) {
  const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
  fill(notice, ...children);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => fill(notice), 8000);
}

/**
 * @param {string} title
 * @param {...Child} advice
 */
export function empty(title, ...advice) {
  return h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, ...advice));
}

/** @param {string} text */
export function code(text) {
  return h("code", {}, text);
}

/**
 * A modal dialog that removes itself when closed.
 * @param {string} title
 * @param {...(Child | Child[])} children
 */
export function dialog(title, ...children) {
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() });
  fill(box, h("div", { class: "bar" }, h("h2", {}, title), button("Close", () => box.close(), { class: "quiet" })), ...children);
  document.body.append(box);
  box.showModal();
  return box;
}
