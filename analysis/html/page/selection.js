// The time that passes the reader's filters.
import { ACTIVITIES, STATES, activityOf, noTime } from "activities.js";
import { settle } from "settle.js";
import { CALL, ENTRY, ROW_SIZE, TAG } from "threads.js";
import { sum } from "tree.js";

/** @typedef {import("data.js").ReportData} ReportData */
/** @typedef {import("threads.js").Thread} Thread */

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
 * Returns what tells the activity of a row's time in one state; -1 if the filter drops it.
 * @param {ReportData} data
 * @param {Filter} filter
 * @returns {(thread: Thread, row: number, state: number) => number}
 */
export function classifier({ kinds }, filter) {
  const folds = filter.idle === "fold" && !filter.thread;
  const byTagAndState = kinds.flatMap((kind) =>
    [false, true].flatMap((folded) =>
      STATES.map((name, state) => {
        const hidden = (folds && folded) || (filter.idle === "hide" && kind === "idle");
        return hidden || (filter.state && filter.state !== name) ? -1 : activityOf(state, kind);
      }),
    ),
  );
  return ({ rows }, row, state) =>
    filter.entry >= 0 && rows[row * ROW_SIZE + ENTRY] - 1 !== filter.entry
      ? -1
      : byTagAndState[rows[row * ROW_SIZE + TAG] * STATES.length + state];
}

/** Amounts by a small number, in one block of memory. */
class Sums {
  /** @param {number} count */
  constructor(count) {
    this.times = new Float64Array(count * ACTIVITIES.length);
  }

  /**
   * @param {number} key
   * @param {number} activity
   * @param {number} us
   */
  add(key, activity, us) {
    this.times[key * ACTIVITIES.length + activity] += us;
  }

  /** @param {number} first what key 0 is to be called */
  toMap(first) {
    /** @type {Map<number, number[]>} */
    const amounts = new Map();
    for (let at = 0, key = first; at < this.times.length; at += ACTIVITIES.length, key++) {
      const amount = this.times.subarray(at, at + ACTIVITIES.length);
      if (amount.some(Boolean)) amounts.set(key, [...amount]);
    }
    return amounts;
  }
}

/**
 * @param {ReportData} data
 * @param {Filter} filter
 * @returns {Selection}
 */
export function select(data, filter) {
  const classify = classifier(data, filter);
  const total = noTime();
  const leaves = new Sums(data.callers.length);
  const [waits, work, idle] = [0, 1, 2].map(() => new Sums(data.entries.length + 1));
  const foldsIdle = filter.idle === "fold" && filter.entry < 0;
  const listOfKind = data.kinds.map((kind) =>
    kind === "" ? work : kind === "idle" && foldsIdle ? idle : waits,
  );

  for (const thread of filter.thread ? [filter.thread] : data.threads) {
    const { rows } = thread;
    const slices = thread.slices.filter((slice) => slice[0] >= filter.from && slice[0] < filter.to);
    settle(thread, slices, (row, state, us) => {
      const activity = classify(thread, row, state);
      if (activity < 0) return;
      total[activity] += us;
      leaves.add(rows[row * ROW_SIZE + CALL], activity, us);
      listOfKind[rows[row * ROW_SIZE + TAG] >> 1].add(rows[row * ROW_SIZE + ENTRY], activity, us);
    });
  }
  return {
    total,
    leaves: leaves.toMap(0),
    waits: waits.toMap(-1),
    work: work.toMap(-1),
    idle: sum([...idle.times]),
  };
}
