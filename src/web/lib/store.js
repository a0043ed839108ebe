// State that outlives a view: shared values, and drafts that survive a reload.

import { useLayoutEffect, useMemo, useState } from "preact/hooks";

/** @template T */
export class Store {
  /** @type {Set<(value: T) => void>} */
  #listeners = new Set();

  /** @param {T} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {T} value */
  set(value) {
    this.value = value;
    for (const listener of this.#listeners) listener(value);
  }

  /** Gives the function that ends the listening. @param {(value: T) => void} listener */
  listen(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

/**
 * A store's value. The component is drawn again when that changes.
 * @template T
 * @param {Store<T>} store
 */
export function useStore(store) {
  const [, setSeen] = useState(store.value);
  useLayoutEffect(() => {
    setSeen(store.value);
    return store.listen(setSeen);
  }, [store]);
  return store.value;
}

const DRAFT = "almanac-draft:";

/** @type {Map<string, Store<any>>} */
const drafts = new Map();

/** @param {string} name @param {unknown} empty */
function openDraft(name, empty) {
  const saved = sessionStorage.getItem(DRAFT + name);
  const store = new Store(saved ? JSON.parse(saved) : empty);
  store.listen((value) => {
    if (value === empty) sessionStorage.removeItem(DRAFT + name);
    else sessionStorage.setItem(DRAFT + name, JSON.stringify(value));
  });
  drafts.set(name, store);
  return store;
}

/**
 * What has been typed and not saved. It lasts as long as the tab, so neither another view nor a reload loses it.
 * @template T
 * @param {string} name
 * @param {T} empty
 * @returns {Store<T>}
 */
export function useDraft(name, empty) {
  const store = useMemo(() => drafts.get(name) ?? openDraft(name, empty), [name]);
  useStore(store);
  return store;
}

export function forgetDrafts() {
  drafts.clear();
  for (const name of Object.keys(sessionStorage)) {
    if (name.startsWith(DRAFT)) sessionStorage.removeItem(name);
  }
}

/**
 * A form's values, which last as long as the form: they, a function that changes some, and whether any has changed.
 * @template {object} T
 * @param {T} initial
 * @returns {[T, (changes: Partial<T>) => void, boolean]}
 */
export function useFields(initial) {
  const [first] = useState(initial);
  const [fields, setFields] = useState(first);
  return [fields, (changes) => setFields((last) => ({ ...last, ...changes })), JSON.stringify(fields) !== JSON.stringify(first)];
}
