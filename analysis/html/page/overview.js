// The answer: the time budget, and the places with the most of it.
import { STATES, byState, mainColour, splitBar, swatch } from "activities.js";
import { byId, element, plainButton, refill, toggle } from "dom.js";
import { entryLines, rankEntries } from "entries.js";
import { entryCells, showList } from "list.js";
import { sum } from "tree.js";
import { duration, durationText, percentText } from "words.js";

/** @typedef {import("filter.js").Filter} Filter */
/** @typedef {import("filter.js").Choose} Choose */

const MOST_ENTRIES = { waits: 4, work: 7 };
const LEAST_SHARE = 0.005;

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
  const figures = (/** @type {number} */ us) => [durationText(us), percentText(us, whole)];
  const ranked = rankEntries(data, selection[list]);
  const entryButton = (/** @type {import("entries.js").Ranked} */ item) => {
    const { entry, amount } = item;
    const chosen = filter.entry === entry;
    const shown = [duration(sum(amount)), percentText(sum(amount), whole)];
    const cells = entryCells(shown, entryLines(data, filter, selection, item), swatch(mainColour(amount)));
    const button = plainButton(() => choose({ entry: chosen ? -1 : entry }), ...cells);
    button.title = chosen ? "Show everything again" : "Show only this";
    return toggle(button, entry, chosen);
  };

  const unlisted = sum(selection[list].get(-1) || []);
  const idle = list === "waits" ? selection.idle : 0;
  const folded = list === "waits" ? selection.folded : 0;
  const showIdle = () => choose({ idle: "show" });
  const remarks = [
    unlisted >= LEAST_SHARE * whole &&
      element("div", {}, ...entryCells(figures(unlisted), ["in places too small or too many to list"])),
    idle >= LEAST_SHARE * whole &&
      plainButton(showIdle, ...entryCells(figures(idle), ["▸ in idle waits for work, and waking from them"])),
    folded > 0 &&
      plainButton(
        showIdle,
        ...entryCells([durationText(folded), ""], ["▸ left out: threads that only wait for work or helpers"]),
      ),
  ].flatMap((remark) => (remark && whole ? [remark] : []));
  for (const remark of remarks) remark.classList.add("faint");

  const large = ranked.filter(({ amount }) => sum(amount) >= LEAST_SHARE * whole);
  const first = Math.min(large.length, MOST_ENTRIES[list]);
  showList(list, ranked, entryButton, {
    first,
    restFigures: figures(sum(ranked.slice(first).map(({ amount }) => sum(amount)))),
    remarks,
  });
}
