// The words for a place that waits or computes, in the chosen time.
import { chosenNames, keepsThread } from "filter.js";
import { holderLines } from "holders.js";
import { add, sum } from "tree.js";
import { andMore, linesOf } from "words.js";

/** @typedef {import("data.js").ReportData} ReportData */
/** @typedef {import("filter.js").Filter} Filter */

/**
 * @typedef {object} Entry
 * @property {string} text for all of its time; a wait's second line is its place
 * @property {string} [relation] "held by"
 * @property {[number, number, number, number][]} [probes] a waiter's id, a slice, a link plus one, and a time
 */

/**
 * The rows of an entry for which its words are the same.
 * @typedef {object} Part
 * @property {number} entry
 * @property {string} wait "lock  futex queue_lock", or "" if it computes
 * @property {string} remark
 * @property {boolean} named whether it has a resource
 * @property {boolean} probed whether the entry's probes stand for its time
 */

/** @typedef {{entry: number, amount: number[], parts: {part: Part, us: number}[]}} Ranked */

const LEAST_NAME = 3;

/**
 * The entries, and the parts of each, longest first.
 * @param {ReportData} data
 * @param {Map<number, number[]>} amounts by part
 */
export function rankEntries(data, amounts) {
  /** @type {Map<number, Ranked>} */
  const entries = new Map();
  for (const [number, amount] of [...amounts].sort(([, a], [, b]) => sum(b) - sum(a))) {
    const part = data.parts[number];
    if (!part) continue;
    const ranked = entries.get(part.entry) || { entry: part.entry, amount: [], parts: [] };
    add(ranked.amount, amount);
    ranked.parts.push({ part, us: sum(amount) });
    entries.set(part.entry, ranked);
  }
  return [...entries.values()].sort((a, b) => sum(b.amount) - sum(a.amount));
}

/**
 * "worker", "3 x pool-*" or "3 threads".
 * @param {string[]} titles
 */
function threadsText(titles) {
  if (titles.length === 1) return titles[0];
  if (titles.every((title) => title === titles[0])) return `${titles.length} x ${titles[0]}`;
  let start = titles[0];
  for (const title of titles) while (!title.startsWith(start)) start = [...start].slice(0, -1).join("");
  return start.length >= LEAST_NAME ? `${titles.length} x ${start}*` : `${titles.length} threads`;
}

/**
 * The holders at the chosen instants, which are made to weigh as much as the time that they stand for.
 * @param {ReportData} data
 * @param {Filter} filter
 * @param {Ranked} ranked
 */
function glimpsesOf(data, filter, { entry, parts }) {
  const ids = new Set(data.threads.filter((thread) => keepsThread(filter, thread)).map(({ id }) => id));
  const probes = (data.entries[entry].probes || []).filter(
    ([id, slice, , us]) => us && ids.has(id) && slice >= filter.from && slice < filter.to,
  );
  const probed = sum(parts.map(({ part, us }) => (part.probed ? us : 0)));
  const scale = probed / sum(probes.map(([, , , us]) => us));
  const held = probes.filter(([, , link]) => link && scale);
  return held.map(([, , link, us]) => ({ link: data.links[link - 1], us: us * scale }));
}

/**
 * What is known only of all of an entry's time, such as the number of its waits, is left out for a part.
 * @param {ReportData} data
 * @param {Filter} filter
 * @param {import("selection.js").Selection} selection
 * @param {Ranked} ranked
 */
export function entryLines(data, filter, selection, ranked) {
  const { text, relation = "" } = data.entries[ranked.entry];
  const parts = ranked.parts.map(({ part }) => part);
  const isWhole = chosenNames(data, filter).every((name) => name === "idle" || name === "entry");
  if (isWhole || !parts[0].wait) return linesOf(text);

  const named = new Set(parts.filter((part) => part.named).map(({ wait }) => wait));
  const [wait = parts[0].wait] = named;
  const titles = [...(selection.waiters.get(ranked.entry) || [])].map(({ title }) => title);
  const who = selection.manyThreads ? `  [${threadsText(titles)}]` : "";
  const holders = holderLines(data.links, glimpsesOf(data, filter, ranked), relation, sum(ranked.amount));
  const lines = [andMore(wait.trim(), named.size) + who, linesOf(text)[1], parts[0].remark, ...holders];
  return lines.filter(Boolean);
}
