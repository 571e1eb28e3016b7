// Which threads only wait for work or helpers. analysis/query/query.c has the same rules, with their reasons.
import { sum } from "tree.js";

const ACTIVE_SHARE = 0.1;
const RESTING_SHARE = 0.005;
const ACTIVE_LAUNCHER_SHARE = 0.33;

/**
 * @typedef {Record<string, number>} RoleTimes
 * @typedef {{role: string, active: number}} Standing a thread's role, and how long it worked or was held up
 */

/**
 * @param {RoleTimes} times
 * @param {boolean} isLauncher
 * @returns {Standing}
 */
export function standingOf(times, isLauncher) {
  const leastShare = isLauncher && times.delegating > times.idle ? ACTIVE_LAUNCHER_SHARE : ACTIVE_SHARE;
  if (times.active >= leastShare * sum(Object.values(times)))
    return { role: "active", active: times.active + times.delegating };
  const others = ["parked", "delegating", "background", "idle"];
  const role = others.reduce((most, other) => (times[other] >= times[most] ? other : most));
  return { role, active: times.active };
}

/**
 * Whether idle waits are kept out of the list, and whether the waits of inactive threads are left out too.
 * @param {Standing[]} standings
 * @param {number} length of the range
 * @param {boolean} wholeSystem
 */
export function foldingOf(standings, length, wholeSystem) {
  const has = (/** @type {string} */ wanted) => standings.some(({ role }) => role === wanted);
  const active = sum(standings.map((standing) => standing.active));
  const waits = has("active") || has("background") || active > (wholeSystem ? 0 : ACTIVE_SHARE * length);
  const isAtRest = !has("active") && !wholeSystem && active < RESTING_SHARE * length;
  return { waits, threads: waits && !isAtRest };
}
