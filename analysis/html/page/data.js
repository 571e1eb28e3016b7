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
 * @typedef {object} Report
 * @property {string} title
 * @property {string} target
 * @property {string[]} findings about the whole recording, the most important first
 * @property {string} runQueue why it waited for a CPU, or ""
 * @property {string} deadlocks
 * @property {string} notes
 * @property {string} incomplete that the recording is cut or damaged, or ""
 * @property {string} state the only one exported, or ""
 * @property {number} begin
 * @property {number} end
 * @property {number} slice the length of one; slice N begins at N times this
 * @property {boolean} foldsIdle
 * @property {string[]} entries the lines that describe a wait or a place that computes
 * @property {string[]} kinds of row: each kind of wait, "idle", and "" for computing
 * @property {import("threads.js").Thread[]} threads
 * @typedef {Report & Calls} ReportData
 */

/**
 * @typedef {object} Diff
 * @property {"total" | "rate"} measure
 * @property {string} before
 * @property {string} after
 * @property {string} event what is counted; empty for time
 * @property {string} table
 * @property {[number, number][][]} sides before and after, each as pairs of a call and its own time
 * @typedef {Diff & Calls} DiffData
 */

import { byId } from "dom.js";

const NEWLINE = 10;

/** @param {Uint8Array} bytes */
function readVarints(bytes) {
  let count = 0;
  for (let i = 0; i < bytes.length; i++) if (bytes[i] < 128) count++;
  const numbers = new Float64Array(count);
  for (let i = 0, at = 0, weight = 1; i < bytes.length; i++) {
    numbers[at] += (bytes[i] & 127) * weight;
    weight = bytes[i] < 128 ? 1 : weight * 128;
    if (bytes[i] < 128) at++;
  }
  return numbers;
}

/** The page's JSON, and the numbers that follow it. */
export async function loadData() {
  const text = atob(byId("data").textContent || "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const end = bytes.indexOf(NEWLINE);
  const data = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  return { data, numbers: readVarints(bytes.subarray(end + 1)) };
}
