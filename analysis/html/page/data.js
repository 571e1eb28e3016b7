// What wallprof puts in the page. All times are microseconds.

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {string} label without template arguments and parameters
 * @property {string} module
 * @property {string} file
 * @property {boolean} kernel
 */

/**
 * A tree of calls. Call 0 is the root, and a caller's number is lower than those of its callees.
 * @typedef {object} Calls
 * @property {Func[]} functions
 * @property {number[]} callers by call: the call that made it
 * @property {number[]} callees by call: the function called
 */

/**
 * One place in one thread: its call, its entry or -1, whether it is folded away with an idle thread, and its
 * kind of wait, "idle", or "" for computing.
 * @typedef {[number, number, 0 | 1, string]} Row
 */

/**
 * A slice is its number, six numbers of books, and then pairs of a cell and an amount: see settle.js.
 * @typedef {object} Thread
 * @property {string} name
 * @property {number} tid
 * @property {Row[]} rows
 * @property {number[]} leftovers the rows for running and for blocked time that no sample carries, or none
 * @property {number[][]} slices
 */

/**
 * @typedef {object} Report
 * @property {string} title
 * @property {string} target
 * @property {string} deadlocks
 * @property {string} notes
 * @property {string} state the only one exported, or ""
 * @property {number} begin
 * @property {number} end
 * @property {number} slice the length of one; slice N begins at N times this
 * @property {boolean} foldsIdle
 * @property {string[]} entries the lines that describe a wait or a place that computes
 * @property {Thread[]} threads
 * @typedef {Report & Calls} ReportData
 */

/**
 * @typedef {object} Diff
 * @property {"total" | "rate"} measure
 * @property {string} before
 * @property {string} after
 * @property {string} table
 * @property {[number, number][][]} sides before and after, each as pairs of a call and its own time
 * @typedef {Diff & Calls} DiffData
 */

import { byId } from "dom.js";

/** @returns {Promise<unknown>} */
export function loadData() {
  const text = atob(byId("data").textContent || "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
