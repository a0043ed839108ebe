// Line icons on a grid of 24.

import { html } from "../lib/html.js";

const PATHS = {
  agenda: "M5 5h14a1 1 0 0 1 1 1v13a1 1 0 0 1-1 1H5a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1zM4 10h16M8 3v4M16 3v4",
  tasks: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM8 12.5l3 3 5-6",
  todo: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z",
  inbox: "M4 13l2.5-8h11L20 13v6H4zM4 13h5l1 2.5h4l1-2.5h5",
  wiki: "M12 7c-2-2-5-2-9-2v13c4 0 7 0 9 2 2-2 5-2 9-2V5c-4 0-7 0-9 2zM12 7v13",
  chat: "M5 4h14a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2h-8l-5 4v-4H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2z",
  activity: "M3 12h4l3-7 4 14 3-7h4",
  me: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4 21c1-4 4-6 8-6s7 2 8 6",
  back: "M14 6l-6 6 6 6",
  forward: "M10 6l6 6-6 6",
  add: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  done: "M5 13l4 4L19 7",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2",
  bell: "M6 17v-6a6 6 0 0 1 12 0v6zM4 17h16M10 20h4",
  place: "M12 21c4-4 7-7 7-11a7 7 0 0 0-14 0c0 4 3 7 7 11zM12 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  repeat: "M4 11a5 5 0 0 1 5-5h10M16 3l3 3-3 3M20 13a5 5 0 0 1-5 5H5M8 15l-3 3 3 3",
  lock: "M6 11h12v9H6zM8 11V8a4 4 0 0 1 8 0v3",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  filter: "M4 7h16M7 12h10M10 17h4",
  text: "M4 6h16M4 12h16M4 18h10",
  warning: "M12 4L2.5 20h19zM12 10v4M12 17v.1",
};

/** With a `label` it is read out. Without one it only decorates. @param {{name: keyof typeof PATHS, label?: string}} props */
export function Icon({ name, label }) {
  const meaning = label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" };
  return html`<svg class="icon" viewBox="0 0 24 24" ...${meaning}><path d=${PATHS[name]} /></svg>`;
}
