// The answer: the time budget, and the places with the most of it.
import { STATES, byState, mainColour, splitBar, swatch } from "activities.js";
import { byId, element, plainButton, refill } from "dom.js";
import { sum } from "tree.js";
import { duration, durationText, percentText } from "words.js";

/** @typedef {import("selection.js").Filter} Filter */
/** @typedef {(change: Partial<Filter>) => void} Choose */

const MOST_ENTRIES = { waits: 4, work: 7 };
const LEAST_SHARE = 0.005;

/** @param {string} entry */
export function entryLines(entry) {
  return entry.trim().split(/\n */);
}

/**
 * @param {HTMLElement} button
 * @param {string | number} key
 * @param {boolean} pressed
 */
export function toggle(button, key, pressed) {
  button.dataset.key = String(key);
  button.setAttribute("aria-pressed", String(pressed));
  return button;
}

/**
 * @param {number[]} total
 * @param {Filter} filter
 * @param {Choose} choose
 */
export function showBudget(total, filter, choose) {
  const whole = sum(total);
  const bar = splitBar(total, whole);
  bar.style.height = "100%";
  refill(byId("bar"), [bar]);
  const states = byState(total).map((us, index) => {
    const state = STATES[index];
    const chosen = filter.state === state;
    const share = element("b", {}, ` ${state} ${percentText(us, whole)} `);
    const button = plainButton(() => choose({ state: chosen ? "" : state }), share, duration(us));
    return toggle(button, state, chosen);
  });
  const all = element(
    "span",
    { id: "wall", className: "faint" },
    "of ",
    duration(whole),
    ", summed over threads",
  );
  refill(byId("budget"), whole ? [...states, all] : ["No time matches the filters."]);
}

/**
 * @param {"waits" | "work"} list
 * @param {import("data.js").ReportData} data
 * @param {import("selection.js").Selection} selection
 * @param {Filter} filter
 * @param {Choose} choose
 */
export function showEntries(list, data, selection, filter, choose) {
  const whole = sum(selection.total);
  const shown = [...selection[list]]
    .filter(([entry, amount]) => entry >= 0 && sum(amount) >= LEAST_SHARE * whole)
    .sort(([, a], [, b]) => sum(b) - sum(a))
    .slice(0, MOST_ENTRIES[list]);
  /** @type {HTMLElement[]} */
  const rows = shown.map(([entry, amount]) => {
    const [headline, ...rest] = entryLines(data.entries[entry]);
    const more = element("span", { className: "faint" }, rest.join("\n"));
    const chosen = filter.entry === entry;
    const button = plainButton(
      () => choose({ entry: chosen ? -1 : entry }),
      duration(sum(amount)),
      element("span", {}, percentText(sum(amount), whole)),
      element("span", {}, swatch(mainColour(amount)), headline, more),
    );
    button.classList.add("entry");
    button.title = chosen ? "Show everything again" : "Show only this";
    return toggle(button, entry, chosen);
  });

  const timeOf = (/** @type {[number, number[]][]} */ entries) =>
    sum(entries.map(([, amount]) => sum(amount)));
  const rest = timeOf([...selection[list]]) - timeOf(shown);
  const idle = list === "waits" ? selection.idle : 0;
  /** @type {[number, string][]} */
  const remarks = [
    [rest, "in other places"],
    [idle, "in idle waits for work, and waking from them"],
  ];
  for (const [us, remark] of remarks.filter(([part]) => part && part >= LEAST_SHARE * whole)) {
    const cells = [durationText(us), percentText(us, whole), remark].map((text) => element("span", {}, text));
    rows.push(element("div", { className: "entry faint" }, ...cells));
  }
  refill(byId(list), rows.length ? rows : [element("p", { className: "faint" }, "Next to nothing.")]);
}
