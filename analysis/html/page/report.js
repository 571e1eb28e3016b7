// The page of `wallprof export --format html`: one filter, and views of the time that passes it.
import { ACTIVITIES, mainColour, swatch } from "activities.js";
import { connectControls } from "controls.js";
import { loadData } from "data.js";
import { byId, element, reveal } from "dom.js";
import { Flame } from "flame.js";
import { showBudget, showEntries } from "overview.js";
import { select } from "selection.js";
import { Tables } from "tables.js";
import { fillThreads } from "threads.js";
import { Timeline } from "timeline.js";
import { sum } from "tree.js";
import { duration, durationText, percentText } from "words.js";

/** @typedef {import("selection.js").Filter} Filter */

/**
 * @param {number[]} amount
 * @param {number[]} all
 */
function describe(amount, all) {
  const parts = ACTIVITIES.map((activity, index) => ({ ...activity, us: amount[index] }))
    .filter(({ us }) => us >= 1)
    .sort((a, b) => b.us - a.us)
    .flatMap(({ name, colour, us }) => ["   ", swatch(colour), `${name} ${durationText(us)}`]);
  return [duration(sum(amount)), `, ${percentText(sum(amount), sum(all))} of all`, ...parts];
}

/** @param {import("data.js").ReportData} data */
function start(data) {
  byId("target").textContent = `Target: ${data.target}`;
  byId("findings").textContent = data.findings.join("\n");
  byId("run-queue").textContent = data.runQueue && `Overall, ${data.runQueue.trim()}.`;
  byId("deadlocks").textContent = data.deadlocks.trim();
  byId("incomplete").textContent = data.incomplete;
  byId("notes").textContent = data.notes;
  byId("legend").append(...ACTIVITIES.map(({ name, colour }) => element("span", {}, swatch(colour), name)));

  /** @type {Filter} */
  const everything = {
    from: Math.floor(data.begin / data.slice),
    to: Math.ceil(data.end / data.slice),
    thread: undefined,
    state: data.state,
    idle: data.foldsIdle ? "fold" : "show",
    entry: -1,
  };
  let filter = everything;
  const showControls = connectControls(data, everything, choose);
  const timeline = new Timeline(data, everything, choose);
  const tables = new Tables(data);
  const onZoom = (/** @type {number} */ func) => tables.choose(func);
  const flame = new Flame(byId("flame"), data, { colour: mainColour, describe, onZoom });

  /** @param {Partial<Filter>} change */
  function choose(change) {
    filter = { ...filter, ...change };
    filter.state = data.state || filter.state;
    const selection = select(data, filter);
    showControls(filter);
    byId("caveat").hidden = !filter.thread && filter.from === everything.from && filter.to === everything.to;
    showBudget(selection.total, filter, choose);
    showEntries("waits", data, selection, filter, choose);
    showEntries("work", data, selection, filter, choose);
    timeline.show(filter);
    flame.show(selection.leaves);
    tables.show(selection.leaves);
  }
  choose({});
  reveal(data.title.trim());
}

loadData().then(({ data, numbers }) => {
  fillThreads(data.threads, numbers);
  start(data);
});
