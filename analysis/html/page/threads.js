// The bulk of a report's data: each thread's rows and slices, read from one long list of numbers.

/**
 * @typedef {object} Thread
 * @property {number} id
 * @property {number} tid
 * @property {number} pid
 * @property {string} name "worker (tid 7)"
 * @property {string} title "worker"
 * @property {string} process its title or name
 * @property {boolean} launcher whether that is a shell, make or the like
 * @property {number} busy its time, less the waits for work and for helpers
 * @property {number[]} leftovers the rows for running and for blocked time that no sample carries, or -1
 * @property {import("marks.js").WaitMark[]} waits in time order
 * @property {import("marks.js").Mark[]} stalls those that are far from the usual
 * @property {Float64Array} rows the places where it was, with ROW_SIZE numbers for each
 * @property {Float64Array[]} slices each is its index, its books, and pairs of a step to a cell and an amount
 */

// The numbers of a row.
export const CALL = 0;
export const PART = 1; // of an entry, plus one, so that 0 is none
export const TAG = 2; // its kind times the number of roles, plus its role
export const ROW_SIZE = 3;

/**
 * Gives each thread its rows and slices. Their counts come before them, and a slice of size 0 is the end.
 * @param {Thread[]} threads
 * @param {Float64Array} numbers
 */
export function fillThreads(threads, numbers) {
  let at = 0;
  const take = (/** @type {number} */ count) => numbers.subarray(at, (at += count));
  for (const thread of threads) {
    thread.rows = take(numbers[at++] * ROW_SIZE);
    thread.slices = [];
    for (let size = numbers[at++]; size; size = numbers[at++]) thread.slices.push(take(size));
  }
}
