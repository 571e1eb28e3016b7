// The time that passes the reader's filters.
import { ACTIVITIES, STATES, activityOf, noTime } from "activities.js";
import { keepsThread } from "filter.js";
import { foldingOf, standingOf } from "folding.js";
import { settle } from "settle.js";
import { CALL, PART, ROW_SIZE, TAG } from "threads.js";

/** @typedef {import("data.js").ReportData} ReportData */
/** @typedef {import("filter.js").Filter} Filter */
/** @typedef {import("threads.js").Thread} Thread */

/**
 * @typedef {object} Selection
 * @property {number[]} total
 * @property {import("tree.js").Leaves} leaves
 * @property {Map<number, number[]>} waits by part of an entry; -1 has the time that is in none
 * @property {Map<number, number[]>} work likewise
 * @property {Map<number, Set<Thread>>} waiters by entry
 * @property {boolean} manyThreads
 * @property {number} idle the time of the idle waits that are kept out of `waits`
 * @property {number} folded the time of the threads that only wait for work or helpers, which is left out
 */

/**
 * What each tag of a row stands for. `activities` has one for each state, or -1 if the filter drops that.
 * @param {ReportData} data
 * @param {Filter} filter
 */
export function tagsOf({ kinds, roles }, filter) {
  return kinds.flatMap((kind) =>
    roles.map((role) => {
      const activities = STATES.map((name, state) => {
        const hidden = (filter.idle === "hide" && role === "idle") || (filter.state && filter.state !== name);
        return hidden ? -1 : activityOf(state, role === "idle" ? role : kind);
      });
      return { role, computes: kind === "", activities };
    }),
  );
}

/**
 * -1 for a row that is in none.
 * @param {ReportData} data
 * @param {Thread} thread
 * @param {number} row
 */
export function entryOf({ parts }, { rows }, row) {
  const part = rows[row * ROW_SIZE + PART];
  return part ? parts[part - 1].entry : -1;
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
 * A thread's time by row and state, and what that makes of the thread.
 * @param {ReportData} data
 * @param {Filter} filter
 * @param {ReturnType<tagsOf>} tags
 * @param {Thread} thread
 */
function tally(data, filter, tags, thread) {
  const times = new Float64Array((thread.rows.length / ROW_SIZE) * STATES.length);
  const slices = thread.slices.filter((slice) => slice[0] >= filter.from && slice[0] < filter.to);
  settle(thread, slices, (row, state, us) => {
    if (row >= 0) times[row * STATES.length + state] += us;
  });
  const byRole = Object.fromEntries(data.roles.map((role) => [role, 0]));
  times.forEach((us, at) => {
    if (!us) return;
    const { role, activities } = tags[thread.rows[Math.floor(at / STATES.length) * ROW_SIZE + TAG]];
    if (activities[at % STATES.length] < 0) times[at] = 0;
    else byRole[role] += us;
  });
  return { thread, times, standing: standingOf(byRole, thread.launcher) };
}

/**
 * @param {ReportData} data
 * @param {Filter} filter
 * @returns {Selection}
 */
export function select(data, filter) {
  const tags = tagsOf(data, filter);
  const tallies = data.threads
    .filter((thread) => keepsThread(filter, thread))
    .map((thread) => tally(data, filter, tags, thread))
    .filter(({ times }) => times.some(Boolean));
  const length = Math.min(filter.to * data.slice, data.end) - Math.max(filter.from * data.slice, data.begin);
  const standings = tallies.map(({ standing }) => standing);
  const folding = foldingOf(standings, length, data.wholeSystem);
  const folds = filter.idle === "fold" && filter.entry < 0;

  const leaves = new Sums(data.callers.length);
  const [waits, work] = [0, 1].map(() => new Sums(data.parts.length + 1));
  const rest = { total: noTime(), waiters: new Map(), manyThreads: tallies.length > 1, idle: 0, folded: 0 };
  for (const { thread, times, standing } of tallies) {
    const isFolded = folds && folding.threads && standing.role !== "active";
    times.forEach((us, at) => {
      if (!us) return;
      const row = Math.floor(at / STATES.length);
      const entry = entryOf(data, thread, row);
      if (filter.entry >= 0 && entry !== filter.entry) return;
      const { role, computes, activities } = tags[thread.rows[row * ROW_SIZE + TAG]];
      if (isFolded && role !== "active") {
        rest.folded += us;
        return;
      }
      const activity = activities[at % STATES.length];
      rest.total[activity] += us;
      leaves.add(thread.rows[row * ROW_SIZE + CALL], activity, us);
      if (role === "idle" && folds && folding.waits) rest.idle += us;
      else (computes ? work : waits).add(thread.rows[row * ROW_SIZE + PART], activity, us);
      if (!computes) rest.waiters.set(entry, (rest.waiters.get(entry) || new Set()).add(thread));
    });
  }
  return { ...rest, leaves: leaves.toMap(0), waits: waits.toMap(-1), work: work.toMap(-1) };
}
