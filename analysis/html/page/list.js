// A ranked list, which shows its first items until the reader opens the rest.
import { byId, element, plainButton, refill } from "dom.js";

/** @type {Set<string>} */
const opened = new Set();

/**
 * @param {(Node | string)[]} figures a time and a share
 * @param {string[]} lines
 * @param {Node[]} lead what goes before the first line
 */
export function entryCells(figures, [headline, ...rest], ...lead) {
  const words = [...lead, headline, element("span", { className: "faint" }, rest.join("\n"))];
  return [...figures.map((figure) => element("span", {}, figure)), element("span", {}, ...words)];
}

/**
 * @template Item
 * @param {string} id
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} rowOf
 * @param {{first: number, restFigures?: string[], remarks?: HTMLElement[]}} layout
 */
export function showList(id, items, rowOf, layout) {
  const { first, restFigures = ["", ""], remarks = [] } = layout;
  const isOpen = opened.has(id);
  const rows = items.slice(0, first).map(rowOf);
  if (items.length > first) {
    const flip = () => {
      if (!opened.delete(id)) opened.add(id);
      showList(id, items, rowOf, layout);
    };
    const label = `${isOpen ? "▾" : "▸"} ${items.length - first} ${first ? "more" : "minor"}`;
    const more = plainButton(flip, ...entryCells(restFigures, [label]));
    more.classList.add("faint", "more");
    more.dataset.key = "more";
    more.setAttribute("aria-expanded", String(isOpen));
    rows.push(more, ...(isOpen ? items.slice(first).map(rowOf) : []));
  }
  rows.push(...remarks);
  for (const row of rows) row.classList.add("entry");
  refill(byId(id), rows.length ? rows : [element("p", { className: "faint" }, "None.")]);
}
