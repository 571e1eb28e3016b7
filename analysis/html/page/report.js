// The page of `wallprof export --format html`: one filter, and views of the time that passes it.
import { ACTIVITIES, mainColour, swatch } from "activities.js";
import { followAddress } from "address.js";
import { showAnswers, showIncidents } from "answers.js";
import { connectControls } from "controls.js";
import { loadData } from "data.js";
import { byId, element, reveal } from "dom.js";
import { readFilter, writeFilter } from "filter.js";
import { Flame } from "flame.js";
import { showBudget, showEntries } from "overview.js";
import { select } from "selection.js";
import { Tables } from "tables.js";
import { fillThreads } from "threads.js";
import { Timeline } from "timeline.js";
import { sum } from "tree.js";
import { duration, durationText, percentText } from "words.js";

/**
 * @param {number[]} amount
 * @param {number[]} all
 */
function describe(amount, all) {
  const parts = ACTIVITIES.map((activity, index) => ({ ...activity, us: amount[index] }))
    .filter(({ us }) => us >= 1)
    .sort((a, b) => b.us - a.us)
    .flatMap(({ name, colour, us }) => [
      "   ",
      element("span", { className: "activity" }, swatch(colour), `${name} ${durationText(us)}`),
    ]);
  return [duration(sum(amount)), `, ${percentText(sum(amount), sum(all))} of all`, ...parts];
}

/** @param {import("data.js").ReportData} data */
function start(data) {
  byId("target").textContent = `Target: ${data.target}`;
  byId("incomplete").textContent = data.incomplete;
  byId("legend").append(...ACTIVITIES.map(({ name, colour }) => element("span", {}, swatch(colour), name)));
  showAnswers(data);

  const showControls = connectControls(data, choose);
  const timeline = new Timeline(data, choose);
  const tables = new Tables(data);
  const onZoom = (/** @type {number} */ func) => tables.choose(func);
  const flame = new Flame(byId("flame"), data, { colour: mainColour, describe, onZoom });

  /** @param {Partial<import("filter.js").Filter>} change */
  function choose(change) {
    writeFilter(data, { ...readFilter(data), ...change, ...(data.state && { state: data.state }) });
    show();
  }

  function show() {
    const filter = readFilter(data);
    const selection = select(data, filter);
    showControls(filter);
    showBudget(selection.total, filter, choose);
    showEntries("waits", data, selection, filter, choose);
    showEntries("work", data, selection, filter, choose);
    showIncidents(data, filter, choose);
    timeline.show(filter);
    tables.show(selection.leaves);
    flame.show(selection.leaves);
  }
  followAddress(show);
  reveal(data.title.trim(), data.filters);
}

loadData((data, numbers) => {
  fillThreads(data.threads, numbers);
  start(data);
});
