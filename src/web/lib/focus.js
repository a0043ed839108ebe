// Keeps the keyboard's place when the element that has the focus goes away.

/** Where the focus may go, the best place first. @type {Element[]} */
let heirs = [];

/** @type {Element | null} */
let holder = null;

/** @param {Element | null} element @returns {Element[]} */
function ancestorsOf(element) {
  const parent = element?.parentElement;
  return parent && parent.id !== "app" ? [parent, ...ancestorsOf(parent)] : [];
}

/** @param {Element} element */
function takesFocus(element) {
  if (!(element instanceof HTMLElement) || !element.isConnected) return false;
  if (element.tabIndex < 0 && !element.hasAttribute("tabindex")) {
    element.tabIndex = -1;
    element.addEventListener("blur", () => element.removeAttribute("tabindex"), { once: true });
  }
  element.focus({ preventScroll: true });
  return document.activeElement === element;
}

/**
 * The focus goes to what held the element, and never to a neighbouring button, which a second Enter would press.
 * From a toast it goes back to where it was.
 */
export function keepFocus() {
  addEventListener("focusin", ({ target }) => {
    if (!(target instanceof Element)) return;
    if (!target.closest(".toasts")) heirs = [target, ...ancestorsOf(target)];
    holder = target;
  });
  const passOn = () => {
    if (!holder || holder.isConnected || document.activeElement !== document.body) return;
    holder = null;
    [...heirs, ...document.querySelectorAll("dialog[open], main")].some(takesFocus);
  };
  new MutationObserver(passOn).observe(document.body, { childList: true, subtree: true });
}
