// The bar of filters, which shows the current filter and lets the reader change it.
import { byId, element } from "dom.js";
import { entryLines } from "overview.js";
import { US_PER_S } from "words.js";

/** @typedef {import("selection.js").Filter} Filter */

/** @param {string} id */
function field(id) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));
}

/**
 * Returns the function that shows a filter.
 * @param {import("data.js").ReportData} data
 * @param {Filter} everything
 * @param {import("overview.js").Choose} choose
 */
export function connectControls(data, everything, choose) {
  const sliceSeconds = data.slice / US_PER_S;
  const sliceIn = (/** @type {"from" | "to"} */ id) => {
    const slice =
      field(id).value === "" ? everything[id] : Math.round(Number(field(id).value) / sliceSeconds);
    return Math.min(everything.to, Math.max(everything.from, slice));
  };
  data.threads.forEach(({ name }, index) =>
    byId("thread").append(element("option", { value: `${index}` }, name)),
  );
  field("state").disabled = data.state !== "";
  field("thread").onchange = () => choose({ thread: data.threads[parseInt(field("thread").value)] });
  field("state").onchange = () => choose({ state: field("state").value });
  field("idle").onchange = () => choose({ idle: field("idle").value });
  for (const id of ["from", "to"]) {
    field(id).setAttribute("step", String(sliceSeconds));
    field(id).onchange = () => choose({ from: sliceIn("from"), to: sliceIn("to") });
  }
  byId("entry").onclick = () => choose({ entry: -1 });
  byId("reset").onclick = () => choose(everything);

  return (/** @type {Filter} */ filter) => {
    field("thread").value = filter.thread ? String(data.threads.indexOf(filter.thread)) : "";
    field("state").value = filter.state;
    field("idle").value = filter.idle;
    field("from").value = String((filter.from * data.slice) / US_PER_S);
    field("to").value = String((filter.to * data.slice) / US_PER_S);
    byId("entry").hidden = filter.entry < 0;
    if (filter.entry >= 0) byId("entry").textContent = `× only ${entryLines(data.entries[filter.entry])[0]}`;
    const keys = /** @type {(keyof Filter)[]} */ (Object.keys(filter));
    field("reset").disabled = keys.every((key) => filter[key] === everything[key]);
  };
}
