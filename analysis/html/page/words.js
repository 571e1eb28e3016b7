// Times and shares, rounded as in the terminal.
import { element } from "dom.js";

export const US_PER_S = 1e6;

/** @param {number} us */
export function durationText(us) {
  const ms = us / 1000;
  if (ms >= 999.5) return `${(ms / 1000).toFixed(ms < 99950 ? 1 : 0)} s`;
  if (ms >= 0.9995) return `${ms.toFixed(ms < 9.95 ? 1 : 0)} ms`;
  return us >= 0.5 ? `${us.toFixed(0)} us` : "0";
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percentText(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent >= 99.5 && percent < 99.95) return "99%";
  return `${percent.toFixed(percent >= 0.05 && percent < 0.95 ? 1 : 0)}%`;
}

/**
 * "+400%", "-2.5%", "x25", "new" or "gone".
 * @param {number} before
 * @param {number} after
 */
export function relativeText(before, after) {
  if (!before) return after ? "new" : "+0.0%";
  if (!after) return "gone";
  const percent = Math.max(-99, (100 * (after - before)) / before);
  if (percent >= 999.5) return `x${(after / before).toFixed(0)}`;
  return `${percent < 0 ? "" : "+"}${percent.toFixed(Math.abs(percent) < 9.95 ? 1 : 0)}%`;
}

/**
 * A rounded time that also carries its value in seconds.
 * @param {number} us
 */
export function duration(us) {
  const value = (us / US_PER_S).toFixed(6);
  return element("data", { value, title: `${value} s` }, durationText(us));
}

/**
 * The lines of what was printed for a terminal, without their indentation.
 * @param {string} text
 */
export function linesOf(text) {
  return text.trim().split(/\n */);
}

/** @param {import("data.js").Func} func */
export function homeText({ program, language, module, file }) {
  return program ? "a program" : `${language || module}  ${file}`;
}

/**
 * @param {string} chief
 * @param {number} count with the chief one
 */
export function andMore(chief, count) {
  return count > 1 ? `${chief} and ${count - 1} more` : chief;
}
