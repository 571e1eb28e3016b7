// What is written on the timeline's lanes: where one wait is, where many are, and the stalls.
import { element } from "dom.js";

/**
 * @typedef {object} Mark
 * @property {number} begin
 * @property {number} end
 * @property {string} text "about 200 waits of 5.0 ms"
 * @typedef {Mark & {many: boolean}} WaitMark `many` if it may stand for more than one wait
 */

// A narrower mark has its text only where the reader points.
const LABELLED_SHARE = 0.12;

/**
 * @param {import("threads.js").Thread} thread
 * @param {number} us
 */
export function textAt({ waits, stalls }, us) {
  const marks = [...stalls, ...waits].filter(({ begin, end }) => begin <= us && us < end);
  return marks.map(({ text }) => text).join("\n");
}

/**
 * The slices that a mark of many waits reaches into.
 * @param {WaitMark[]} marks
 * @param {number} length of a slice
 */
export function slicesOfMany(marks, length) {
  /** @type {Set<number>} */
  const slices = new Set();
  for (const { begin, end } of marks.filter(({ many }) => many))
    for (let slice = Math.floor(begin / length); slice < end / length; slice++) slices.add(slice);
  return slices;
}

/**
 * The labels of a thread's waits, and the outlines of its stalls.
 * @param {import("threads.js").Thread} thread
 * @param {number} top of its lane, in pixels
 * @param {(us: number) => number} place the share of the lane's width before a time
 */
export function laneMarks({ waits, stalls }, top, place) {
  const over = (/** @type {Mark} */ { begin, end }, /** @type {HTMLElement} */ box) => {
    const [left, right] = [place(begin), 1 - place(end)].map((share) => `${100 * Math.max(0, share)}%`);
    Object.assign(box.style, { top: `${top}px`, left, right });
    return box;
  };
  const wide = waits.filter(({ begin, end }) => place(end) - place(begin) >= LABELLED_SHARE);
  return [
    ...wide.map((mark) => over(mark, element("div", { className: "waits" }, element("span", {}, mark.text)))),
    ...stalls.map((mark) => over(mark, element("div", { className: "stall" }))),
  ];
}
