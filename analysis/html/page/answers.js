// What wallprof has worked out from all that it exported: findings, causes, deadlocks, stalls and tasks.
import { byId, element, plainButton } from "dom.js";
import { chosenNames, keepsThread, noFilter } from "filter.js";
import { entryCells, showList } from "list.js";
import { duration, linesOf } from "words.js";

/** @typedef {import("data.js").ReportData} ReportData */

/**
 * @typedef {object} Incident
 * @property {number} begin
 * @property {number} end
 * @property {number[]} threads by id
 * @property {string} text
 */

/**
 * The texts of causes and stalls begin with their figures.
 * @typedef {object} Answers
 * @property {string} title
 * @property {string} findings a line each, the most important first
 * @property {string} runQueue why it waited for a CPU, or ""
 * @property {string} notes
 * @property {Incident[]} deadlocks
 * @property {Incident[]} stalls those that are far from the usual, longest first
 * @property {string[]} causes
 * @property {string} causesOf what their shares are of
 * @property {{pid: number, time: number, idle: boolean, text: string}[]} tasks the idle ones last
 */

const FIRST_ITEMS = 3;

/** @param {string} text */
function cellsOf(text) {
  const [, time, share = "", words] = /^\s*(\S+(?: [mu]?s)?) +([\d.]+%)?(.*)$/s.exec(text) || [];
  return entryCells([element("b", {}, time), share], linesOf(words));
}

/**
 * What does not change with the filter.
 * @param {ReportData} data
 */
export function showAnswers(data) {
  byId("findings").textContent = data.findings.trim();
  byId("run-queue").textContent = data.runQueue && `Overall, ${data.runQueue.trim()}.`;
  byId("notes").textContent = data.notes;
  byId("causes-of").textContent = data.causesOf;
  showList("causes", data.causes, (text) => element("div", {}, ...cellsOf(text)), { first: FIRST_ITEMS });
  byId("stall-section").hidden = !data.stalls.length;
  byId("task-section").hidden = !data.tasks.length;
}

/**
 * @param {ReportData} data
 * @param {import("filter.js").Filter} filter
 * @param {import("filter.js").Choose} choose
 */
export function showIncidents(data, filter, choose) {
  const kept = data.threads.filter((thread) => keepsThread(filter, thread));
  const tids = new Map(kept.map(({ id, tid }) => [id, tid]));
  const isChosen = (/** @type {Incident} */ { begin, end, threads }) =>
    begin < filter.to * data.slice && end > filter.from * data.slice && threads.some((id) => tids.has(id));

  const deadlocks = data.deadlocks.filter(isChosen);
  byId("deadlocks").textContent = deadlocks.map(({ text }) => text.trim()).join("\n\n");

  const everything = noFilter(data);
  const stallButton = (/** @type {Incident} */ { begin, end, threads, text }) => {
    const from = Math.max(everything.from, Math.floor(begin / data.slice));
    const to = Math.min(everything.to, Math.ceil(end / data.slice));
    const button = plainButton(() => choose({ ...everything, from, to }), ...cellsOf(text));
    button.dataset.key = `${threads[0]}-${begin}`;
    return button;
  };
  showList("stalls", data.stalls.filter(isChosen), stallButton, { first: FIRST_ITEMS });

  const tasks = data.tasks.filter(({ pid }) => kept.some((thread) => thread.pid === pid));
  const first = Math.min(FIRST_ITEMS, tasks.filter(({ idle }) => !idle).length);
  const taskRow = (/** @type {typeof tasks[0]} */ { time, text }) =>
    element("div", {}, ...entryCells([duration(time), ""], linesOf(text)));
  showList("tasks", tasks, taskRow, { first });
  document.body.classList.toggle("filtered", chosenNames(data, filter).length > 0);
}
