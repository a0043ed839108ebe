// Reading from the API in a view. What was read stays on screen, and is read again whenever its topics change.

import { useEffect, useMemo, useState } from "preact/hooks";

import { get, ownWrites } from "./api.js";
import { now, today } from "./clock.js";
import { marks, recoveries } from "./live.js";
import { withQuery } from "./route.js";
import { useStore } from "./store.js";

/**
 * @template T
 * @typedef {{data?: T, error?: unknown, retry: () => void}} Loaded
 */

/** A text that differs once anything of these topics may have changed. @param {Topic[]} topics */
export function useVersion(topics, clock = today) {
  const [latest, writes, recovered, time] = [useStore(marks), useStore(ownWrites), useStore(recoveries), useStore(clock)];
  return [recovered, time, topics.length > 0 && writes, ...topics.map((topic) => latest[topic])].join();
}

/**
 * Runs `load` for each new `key` or `version`. With no key it loads nothing.
 * Until the answer for a new key is there, there is no `data`: that of the last key would answer another question.
 * @template T
 * @param {string | false} key
 * @param {() => Promise<T>} load
 * @param {string} [version]
 * @returns {Loaded<T>}
 */
export function useLoad(key, load, version) {
  const [result, setResult] = useState(/** @type {{key?: string, data?: T, error?: unknown}} */ ({}));
  const [attempt, setAttempt] = useState(0);
  const job = useMemo(() => ({ load, isRunning: false, isWanted: false, isOver: false }), [key]);
  job.load = load;
  useEffect(() => () => void (job.isOver = true), [job]);
  useEffect(() => {
    if (key === false) return;
    job.isWanted = true;
    if (!job.isRunning) run(key);

    // One load runs at a time, so answers come in order, and a burst of changes costs only one more.
    async function run(/** @type {string} */ key) {
      job.isRunning = true;
      while (job.isWanted && !job.isOver) {
        job.isWanted = false;
        try {
          const data = await job.load();
          if (!job.isOver) setResult({ key, data });
        } catch (error) {
          if (!job.isOver) setResult((last) => ({ key, error, data: last.key === key ? last.data : undefined }));
        }
      }
      job.isRunning = false;
    }
  }, [job, version, attempt]);

  const { data, error } = result.key === key ? result : {};
  return { data, error, retry: () => setAttempt(attempt + 1) };
}

/**
 * @param {string | false} path
 * @param {Query} query
 * @param {Topic[]} topics
 * @returns {Loaded<any>}
 */
export function useGet(path, query = {}, topics = []) {
  return useLoad(path && withQuery(path, query), () => get(path || "", query), useVersion(topics));
}

/** @typedef {{items: any[], warnings: string[], cursor?: string}} List */

/**
 * @typedef {object} Paging
 * @property {string} field The list's name in each answer.
 * @property {number} step How many are shown at first, and added by `showMore`.
 * @property {number} [most] The route's highest `limit`, if it takes one.
 * @property {Topic[]} topics
 * @property {boolean} [refreshesByTheMinute] For what can change without the server's knowing.
 */

/**
 * Reads on until `list` has `wanted` items, or all that there are.
 * @param {string} path @param {Query} query @param {Paging} paging @param {number} wanted @param {List} [list]
 */
async function readOn(path, query, { field, most }, wanted, list) {
  while (!list || (list.cursor && list.items.length < wanted)) {
    /** @type {any[]} */
    const known = list?.items ?? [];
    const page = await get(path, { ...query, limit: most && Math.min(most, wanted - known.length), cursor: list?.cursor });
    /** @type {string[]} */
    const warnings = [...new Set([...(list?.warnings ?? []), ...(page.warnings ?? [])])];
    list = { items: [...known, ...(page[field] ?? [])], warnings, cursor: page.next_cursor };
  }
  return list;
}

/**
 * The start of a paged list, as far as it has been asked for.
 * @param {string | false} path
 * @param {Query} query
 * @param {Paging} paging
 * @returns {Loaded<List> & {showMore: () => void}}
 */
export function useList(path, query, paging) {
  const key = path && withQuery(path, query);
  const version = useVersion(paging.topics, paging.refreshesByTheMinute ? now : today);
  const [wish, setWish] = useState({ key, wanted: paging.step });
  const wanted = wish.key === key ? wish.wanted : paging.step;
  const read = useMemo(() => /** @type {{list?: List}} */ ({}), [key, version]);
  const load = async () => (read.list = await readOn(path || "", query, paging, wanted, read.list));
  const loaded = useLoad(key, load, `${version} ${wanted}`);
  const showMore = () => setWish({ key, wanted: (loaded.data?.items.length ?? 0) + paging.step });
  return { ...loaded, showMore };
}

/** `value`, once it has stopped changing for a moment. @template T @param {T} value */
export function useSettled(value) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 200);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
