// The page of `wallprof diff --format html`. An amount is the time, or an event's count, before and after.
import { followAddress } from "address.js";
import { loadData } from "data.js";
import { byId, element, reveal } from "dom.js";
import { Flame } from "flame.js";
import { addTo } from "tree.js";
import { duration, durationText, relativeText } from "words.js";

const FULL_COLOUR_SHARE = 0.25;

/**
 * @param {number[]} amount
 * @param {number[]} all
 */
function colour([before, after], all) {
  const strength = Math.min(1, Math.abs(after - before) / (FULL_COLOUR_SHARE * (all[0] || all[1])));
  return `color-mix(in srgb, var(${after > before ? "--grew" : "--shrank"}) ${100 * strength}%, #e8e8e8)`;
}

/**
 * A line's words go below its numbers where there is no room beside them.
 * @param {import("data.js").DiffData} data
 */
function showTable({ table, numberColumns }) {
  for (const line of table.trimEnd().split("\n")) {
    const [numbers, words] = [line.slice(0, numberColumns), line.slice(numberColumns)];
    const className = !line ? "gap" : numbers.trim() ? "" : "words";
    const cells = [numbers, words].map((text) => element("span", {}, text));
    byId("table").append(element("div", { className }, ...cells));
  }
}

/** @param {import("data.js").DiffData} data */
function start(data) {
  const unit = data.measure === "rate" ? " a second" : "";
  const countText = (/** @type {number} */ count) => `${Math.round(count)} ${data.event}`;
  const text = data.event ? countText : durationText;
  const amount = data.event ? countText : duration;
  const describe = (/** @type {number[]} */ [before, after]) => {
    const change = `${after < before ? "-" : "+"}${text(Math.abs(after - before))}`;
    const growth = `${change}${unit}, ${relativeText(before, after)}`;
    return [amount(before), " before, ", amount(after), ` after: ${growth}`];
  };
  /** @type {import("tree.js").Leaves} */
  const leaves = new Map();
  for (const [call, us] of data.sides[0]) addTo(leaves, call, [us, 0]);
  for (const [call, us] of data.sides[1]) addTo(leaves, call, [0, us]);
  const flame = new Flame(byId("flame"), data, { colour, describe });
  followAddress(() => flame.show(leaves));
  byId("heading").textContent = data.heading;
  showTable(data);
  byId("advice").textContent = data.advice;
  reveal(`From ${data.before} to ${data.after}`, data.filters);
}

loadData(start);
