// The page of `wallprof diff --format html`. An amount is the time, or an event's count, before and after.
import { loadData } from "data.js";
import { byId, reveal } from "dom.js";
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
  new Flame(byId("flame"), data, { colour, describe }).show(leaves);
  byId("table").textContent = data.table;
  reveal(`From ${data.before} to ${data.after}`);
}

loadData().then(({ data }) => start(data));
