// What the reader has chosen to see, and its form in the address.
import { STATES } from "activities.js";
import { readAddress, writeAddress } from "address.js";
import { US_PER_S } from "words.js";

/** @typedef {import("data.js").ReportData} ReportData */

/**
 * @typedef {object} Filter
 * @property {number} from the first slice
 * @property {number} to the slice after the last
 * @property {number} pid or 0
 * @property {number} tid or 0
 * @property {string} state or ""
 * @property {string} idle "fold", "hide" or "show"
 * @property {number} entry or -1
 * @typedef {(change: Partial<Filter>) => void} Choose
 */

/**
 * @param {ReportData} data
 * @returns {Filter}
 */
export function noFilter({ begin, end, slice, state, foldsIdle }) {
  const [from, to] = [Math.floor(begin / slice), Math.ceil(end / slice)];
  return { from, to, pid: 0, tid: 0, state, idle: foldsIdle ? "fold" : "show", entry: -1 };
}

/**
 * The names of what differs from `noFilter`.
 * @param {ReportData} data
 * @param {Filter} filter
 */
export function chosenNames(data, filter) {
  const everything = noFilter(data);
  const names = /** @type {(keyof Filter)[]} */ (Object.keys(filter));
  return names.filter((name) => filter[name] !== everything[name]);
}

/**
 * @param {Filter} filter
 * @param {import("threads.js").Thread} thread
 */
export function keepsThread({ pid, tid }, thread) {
  return (!pid || pid === thread.pid) && (!tid || tid === thread.tid);
}

/**
 * The edge of a slice that is nearest to a number of seconds, or `edge` of all the time if it is no number.
 * @param {ReportData} data
 * @param {"from" | "to"} edge
 * @param {string} seconds
 */
export function sliceAt(data, edge, seconds) {
  const everything = noFilter(data);
  const slice = Math.round((parseFloat(seconds) * US_PER_S) / data.slice);
  return isNaN(slice) ? everything[edge] : Math.min(everything.to, Math.max(everything.from, slice));
}

/**
 * @param {ReportData} data
 * @param {Filter} filter
 * @param {keyof Filter} name
 */
export function filterText(data, filter, name) {
  return String(name === "from" || name === "to" ? (filter[name] * data.slice) / US_PER_S : filter[name]);
}

/**
 * Anybody may have written the address, so what makes no sense in it is passed over.
 * @param {ReportData} data
 * @returns {Filter}
 */
export function readFilter(data) {
  const everything = noFilter(data);
  const number = (/** @type {string} */ name) => parseInt(readAddress(name));
  const known = (/** @type {"pid" | "tid"} */ id) => {
    const wanted = number(id);
    return data.threads.some((thread) => thread[id] === wanted) ? wanted : 0;
  };
  return {
    from: sliceAt(data, "from", readAddress("from")),
    to: sliceAt(data, "to", readAddress("to")),
    pid: known("pid"),
    tid: known("tid"),
    state: data.state || STATES.find((state) => state === readAddress("state")) || "",
    idle: ["fold", "hide", "show"].find((idle) => idle === readAddress("idle")) || everything.idle,
    entry: data.entries[number("entry")] ? number("entry") : -1,
  };
}

/**
 * @param {ReportData} data
 * @param {Filter} filter
 */
export function writeFilter(data, filter) {
  const changes = Object.fromEntries(Object.keys(filter).map((name) => [name, ""]));
  for (const name of chosenNames(data, filter)) changes[name] = filterText(data, filter, name);
  writeAddress(changes, true);
}
