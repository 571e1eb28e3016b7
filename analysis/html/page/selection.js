// The time that passes the reader's filters.
import { STATES, activityOf, noTime } from "activities.js";
import { settle } from "settle.js";
import { add, addTo, sum } from "tree.js";

/** @typedef {import("data.js").ReportData} ReportData */
/** @typedef {import("data.js").Thread} Thread */

/**
 * @typedef {object} Filter
 * @property {number} from the first slice
 * @property {number} to the slice after the last
 * @property {Thread | undefined} thread
 * @property {string} state or ""
 * @property {string} idle "fold", "hide" or "show"
 * @property {number} entry or -1
 */

/**
 * @typedef {object} Selection
 * @property {number[]} total
 * @property {import("tree.js").Leaves} leaves
 * @property {Map<number, number[]>} waits by entry
 * @property {Map<number, number[]>} work by entry
 * @property {number} idle the time of the idle waits that are kept out of `waits`
 */

/**
 * The activity of each row and state of a thread, at index `3 * row + state`; -1 if the filter drops it.
 * @param {Thread} thread
 * @param {Filter} filter
 */
export function classify(thread, filter) {
  const folds = filter.idle === "fold" && !filter.thread;
  const activities = new Int8Array(3 * thread.rows.length).fill(-1);
  thread.rows.forEach(([, entry, folded, wait], row) => {
    if ((folds && folded) || (filter.idle === "hide" && wait === "idle")) return;
    if (filter.entry >= 0 && entry !== filter.entry) return;
    STATES.forEach((name, state) => {
      if (!filter.state || filter.state === name) activities[3 * row + state] = activityOf(state, wait);
    });
  });
  return activities;
}

/**
 * @param {ReportData} data
 * @param {Filter} filter
 * @returns {Selection}
 */
export function select(data, filter) {
  const selection = { total: noTime(), leaves: new Map(), waits: new Map(), work: new Map(), idle: 0 };
  for (const thread of filter.thread ? [filter.thread] : data.threads) {
    const activities = classify(thread, filter);
    /** @type {(number[] | undefined)[]} */
    const amounts = new Array(thread.rows.length);
    const slices = thread.slices.filter(([number]) => number >= filter.from && number < filter.to);
    settle(thread, slices, (row, state, us) => {
      const activity = activities[3 * row + state];
      if (activity >= 0) (amounts[row] = amounts[row] || noTime())[activity] += us;
    });
    amounts.forEach((amount, row) => {
      if (!amount) return;
      const [call, entry, , wait] = thread.rows[row];
      add(selection.total, amount);
      addTo(selection.leaves, call, amount);
      if (wait === "idle" && filter.idle === "fold" && filter.entry < 0) selection.idle += sum(amount);
      else addTo(wait ? selection.waits : selection.work, entry, amount);
    });
  }
  return selection;
}
