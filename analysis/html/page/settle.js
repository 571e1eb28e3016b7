// Shares the scheduler's totals out among a thread's rows. analysis/model/timeline.c has the same rules,
// with their reasons. Times come in threes: running, runnable and blocked.

/** @typedef {import("threads.js").Thread} Thread */

// In a slice, after its index: the running, runnable and awake time, and the weights of the samples that
// were running, woken and blocked.
const BOOKS = 6;

// A cell is a row times KINDS, plus a kind: one of those three weights, or else one of three certain times.
const KINDS = 6;
const WEIGHTS = 3;

const BOOKING_LAG = 4000;

/**
 * @param {number} value
 * @param {number} part
 * @param {number} whole
 */
function scale(value, part, whole) {
  return part === whole ? value : (value * part) / whole;
}

/**
 * The times that the running, the woken and the blocked samples share.
 * @param {number[]} books
 */
function divide([bookedRunning, bookedRunnable, awake, ofRunning, ofWoken, ofBlocked]) {
  const wall = ofRunning + ofWoken + ofBlocked;
  let running = Math.min(bookedRunning, wall);
  let blocked = Math.max(0, Math.min(wall - running - bookedRunnable, wall - awake));
  if (wall === ofRunning && blocked <= BOOKING_LAG) [running, blocked] = [running + blocked, 0];
  const runnable = wall - running - blocked;
  const active = running + runnable;
  const unclaimed = Math.max(0, active - ofRunning);
  const share = ofWoken && Math.min(scale(active, ofWoken, ofRunning + ofWoken), unclaimed);
  const wokenRunnable = Math.min(runnable, share);
  const unfilled = Math.max(0, ofWoken - wokenRunnable);
  const wokenRunning = ofRunning && 0.75 * Math.min(unfilled, share - wokenRunnable);
  const spare = unfilled - wokenRunning;
  const wokenBlocked = ofWoken && scale(blocked, spare, spare + ofBlocked);
  const otherRunnable = runnable - wokenRunnable;
  return [
    [running - wokenRunning, ofRunning ? otherRunnable : 0, 0],
    [wokenRunning, wokenRunnable, wokenBlocked],
    [0, ofRunning ? 0 : otherRunnable, blocked - wokenBlocked],
  ];
}

/**
 * Tells `add` all the time in some of a thread's slices, piece by piece.
 * @param {Thread} thread
 * @param {Float64Array[]} slices
 * @param {(row: number, state: number, us: number) => void} add
 */
export function settle(thread, slices, add) {
  const books = new Array(BOOKS).fill(0);
  for (const slice of slices) for (let i = 0; i < BOOKS; i++) books[i] += slice[1 + i];
  const weights = books.slice(-WEIGHTS);
  const pools = divide(books);

  for (const slice of slices) {
    for (let at = 1 + BOOKS, cell = 0; at < slice.length; at += 2) {
      cell += slice[at] | 0;
      const kind = cell % KINDS;
      const row = (cell - kind) / KINDS;
      if (kind >= WEIGHTS) add(row, kind - WEIGHTS, slice[at + 1]);
      else
        for (let state = 0; state < 3; state++)
          if (pools[kind][state]) add(row, state, (pools[kind][state] * slice[at + 1]) / weights[kind]);
    }
  }
  thread.leftovers.forEach((row, blocked) => {
    const kind = blocked ? WEIGHTS - 1 : 0;
    if (!weights[kind]) pools[kind].forEach((us, state) => us && add(row, state, us));
  });
}
