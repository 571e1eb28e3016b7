// What time goes on. An amount of time is an array with a number for each activity.
import { element } from "dom.js";
import { sum } from "tree.js";

export const STATES = ["running", "runnable", "blocked"];
export const BLOCKED = STATES.indexOf("blocked");

// The colours are Paul Tol's "light" scheme, made for colour-blind readers and for black text.
export const ACTIVITIES = [
  { name: "running", colour: "#ee8866", waits: [] },
  { name: "runnable (waiting for a CPU)", colour: "#eedd88", waits: [] },
  { name: "disk", colour: "#77aadd", waits: ["disk", "page fault"] },
  { name: "network, pipe or poll", colour: "#99ddff", waits: ["network", "pipe", "poll", "terminal"] },
  { name: "lock", colour: "#ffaabb", waits: ["lock"] },
  { name: "condition or child", colour: "#44bb99", waits: ["condition", "child"] },
  { name: "sleep or other", colour: "#bbcc33", waits: ["sleep", "stopped", "other"] },
  { name: "idle", colour: "#cccccc", waits: ["idle"] },
];

const BY_WAIT = new Map(ACTIVITIES.flatMap(({ waits }, index) => waits.map((wait) => [wait, index])));
const OTHER = ACTIVITIES.findIndex(({ name }) => name === "sleep or other");

/**
 * @param {number} state
 * @param {string} wait
 */
export function activityOf(state, wait) {
  return state === BLOCKED ? BY_WAIT.get(wait) || OTHER : state;
}

export function noTime() {
  return ACTIVITIES.map(() => 0);
}

/** @param {number[]} amount */
export function byState(amount) {
  return [...amount.slice(0, BLOCKED), sum(amount.slice(BLOCKED))];
}

/** @param {number[]} amount */
export function mainColour(amount) {
  return ACTIVITIES[amount.indexOf(Math.max(...amount))].colour;
}

/** @param {string} colour */
export function swatch(colour) {
  const result = element("i");
  result.style.background = colour;
  return result;
}

/**
 * A bar that is full at `whole`.
 * @param {number[]} amount
 * @param {number} whole
 */
export function splitBar(amount, whole) {
  const bar = element("div", { className: "split" });
  ACTIVITIES.forEach(({ name, colour }, index) => {
    if (!amount[index]) return;
    const part = bar.appendChild(element("div", { title: name }));
    part.style.width = `${(100 * amount[index]) / whole}%`;
    part.style.background = colour;
  });
  return bar;
}
