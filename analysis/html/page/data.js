// What wallprof puts in the page. All times are microseconds.

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {string} label without template arguments and parameters
 * @property {string} module
 * @property {string} file
 * @property {string} language "" for native code
 * @property {boolean} program it is no function, but the program that its callees are in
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
 * @property {string} target
 * @property {string} filters those given to wallprof
 * @property {string} incomplete that the recording is cut or damaged, or ""
 * @property {string} state the only one exported, or ""
 * @property {number} begin
 * @property {number} end
 * @property {number} slice the length of one; slice N begins at N times this
 * @property {boolean} foldsIdle
 * @property {boolean} wholeSystem
 * @property {import("entries.js").Entry[]} entries
 * @property {import("entries.js").Part[]} parts
 * @property {import("holders.js").Link[]} links
 * @property {string[]} kinds of row: each kind of wait, and "" for computing
 * @property {string[]} roles of row
 * @property {import("threads.js").Thread[]} threads
 * @typedef {Report & Calls & import("answers.js").Answers} ReportData
 */

/**
 * @typedef {object} Diff
 * @property {"total" | "rate"} measure
 * @property {string} before
 * @property {string} after
 * @property {string} event what is counted; empty for time
 * @property {string} filters those given to wallprof
 * @property {string} heading
 * @property {string} table
 * @property {number} numberColumns in each line of the table, before its words
 * @property {string} advice
 * @property {[number, number][][]} sides before and after, each as pairs of a call and its own time
 * @typedef {Diff & Calls} DiffData
 */

import { byId } from "dom.js";

const NEWLINE = 10;
const CUT_FILE = "This file is cut short or damaged. Copy or export it again.";
const OLD_BROWSER = "This page needs a browser from 2023 or later.";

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

async function unpack() {
  const text = atob(byId("data").textContent || "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const end = bytes.indexOf(NEWLINE);
  const data = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  return { data, numbers: readVarints(bytes.subarray(end + 1)) };
}

/** @param {(data: any, numbers: Float64Array) => void} start gets the JSON, and the numbers that follow it */
export function loadData(start) {
  const explain = () => {
    byId("loading").textContent = typeof DecompressionStream === "undefined" ? OLD_BROWSER : CUT_FILE;
  };
  unpack().then(({ data, numbers }) => start(data, numbers), explain);
}
