// The bar of filters, which shows the current filter and lets the reader change it.
import { byId, element } from "dom.js";
import { chosenNames, filterText, noFilter, sliceAt } from "filter.js";
import { US_PER_S, linesOf } from "words.js";

/** @param {string} id */
function field(id) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));
}

/**
 * An id that ran several programs is offered once, with the name of the last.
 * @param {string} id
 * @param {[number, string][]} choices
 */
function offer(id, choices) {
  const names = new Map(choices);
  names.forEach((name, value) => byId(id).append(element("option", { value: `${value}` }, name)));
  /** @type {HTMLElement} */ (byId(id).parentElement).hidden = names.size < 2;
}

/**
 * Returns the function that shows a filter.
 * @param {import("data.js").ReportData} data
 * @param {import("filter.js").Choose} choose
 */
export function connectControls(data, choose) {
  offer("process", data.threads.map(({ pid, process }) => [pid, `${process} (pid ${pid})`]));
  offer("thread", data.threads.map(({ tid, name }) => [tid, name]));
  field("state").disabled = data.state !== "";
  field("process").onchange = () => choose({ pid: Number(field("process").value), tid: 0 });
  field("thread").onchange = () => choose({ pid: 0, tid: Number(field("thread").value) });
  field("state").onchange = () => choose({ state: field("state").value });
  field("idle").onchange = () => choose({ idle: field("idle").value });
  for (const edge of /** @type {("from" | "to")[]} */ (["from", "to"])) {
    field(edge).setAttribute("step", String(data.slice / US_PER_S));
    field(edge).onchange = () => choose({ [edge]: sliceAt(data, edge, field(edge).value) });
  }
  byId("reset").onclick = () => choose(noFilter(data));
  byId("entry").onclick = () => {
    choose({ entry: -1 });
    byId("reset").focus();
  };

  return (/** @type {import("filter.js").Filter} */ filter) => {
    field("process").value = String(filter.pid || "");
    field("thread").value = String(filter.tid || "");
    for (const name of /** @type {(keyof typeof filter)[]} */ (["state", "idle", "from", "to"]))
      field(name).value = filterText(data, filter, name);
    const entry = data.entries[filter.entry];
    byId("entry").hidden = !entry;
    if (entry) byId("entry").textContent = `× only ${linesOf(entry.text)[0].split("  [")[0]}`;
    // A button that is really disabled would lose the focus.
    byId("reset").setAttribute("aria-disabled", String(!chosenNames(data, filter).length));
  };
}
