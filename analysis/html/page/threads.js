// The bulk of a report's data: each thread's rows and slices, read from one long list of numbers.

/**
 * @typedef {object} Thread
 * @property {string} name
 * @property {number} busy its time, less the waits for work and for helpers
 * @property {number[]} leftovers the rows for running and for blocked time that no sample carries, or none
 * @property {import("marks.js").WaitMark[]} waits in time order
 * @property {import("marks.js").Mark[]} stalls those that are far from the usual
 * @property {Float64Array} rows the places where it was, with ROW_SIZE numbers for each
 * @property {Float64Array[]} slices each is its index, its books, and pairs of a step to a cell and an amount
 */

// The numbers of a row.
export const CALL = 0;
export const ENTRY = 1; // plus one, so that 0 is none
export const TAG = 2; // twice its kind, plus one if it is folded away with an idle thread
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
