// A flame graph with its controls. The page says what its colours and numbers mean.
import { readAddress, writeAddress } from "address.js";
import { element, refill } from "dom.js";
import { amountThrough, bottomUp, sum, topDown, withoutKernel } from "tree.js";
import { homeText } from "words.js";

/** @typedef {import("tree.js").Branch} Branch */

/**
 * @typedef {object} Meaning
 * @property {(amount: number[], all: number[]) => string} colour
 * @property {(amount: number[], all: number[]) => (Node | string)[]} describe
 * @property {(func: number) => void} [onZoom]
 */

/**
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {Box | undefined} parent
 * @property {Box[]} children
 * @property {HTMLElement} button
 */

const ROW_PX = 18;
const LEAST_WIDTH = 0.001;
const ROWS_ABOVE = 6; // of the box that is zoomed to
const ROWS_BELOW = 100;
const HELP = "Point at a box for details, and click it to zoom. Arrow keys move, Enter zooms, Escape resets.";

/**
 * A regular expression or the text itself, in any letter case, in the whole or the short name.
 * @param {string} text
 */
function matcher(text) {
  const tests = [(/** @type {string} */ name) => name.toLowerCase().includes(text.toLowerCase())];
  try {
    const pattern = new RegExp(text, "i");
    tests.push((name) => pattern.test(name));
  } catch (error) {
    // It is only text, then.
  }
  return (/** @type {import("data.js").Func} */ { name, label }) =>
    tests.some((test) => test(name) || test(label));
}

/** @param {import("data.js").Calls} calls */
function languageLegend({ functions }) {
  const languages = new Set(functions.map(({ language }) => language).filter(Boolean));
  return languages.size ? `Underlined: ${[...languages].join(", ")}` : "";
}

/**
 * The functions from below the root down to the box.
 * @param {Box} box
 */
function pathTo(box) {
  const path = [];
  for (; box.parent; box = box.parent) path.push(box.branch.func);
  return path.reverse();
}

/**
 * @param {Box} box
 * @param {string} key
 * @returns {Box | undefined}
 */
function boxToward(box, key) {
  const siblings = box.parent ? box.parent.children : [];
  const place = siblings.indexOf(box);
  return {
    ArrowUp: box.parent,
    ArrowDown: box.children[0],
    ArrowLeft: siblings[place - 1],
    ArrowRight: siblings[place + 1],
  }[key];
}

export class Flame {
  /**
   * @param {HTMLElement} parent
   * @param {import("data.js").Calls} calls
   * @param {Meaning} meaning
   */
  constructor(parent, calls, meaning) {
    this.calls = calls;
    this.meaning = meaning;
    /** @type {import("tree.js").Leaves} */
    this.leaves = new Map();
    this.root = topDown(calls, this.leaves);
    /** @type {boolean[]} */
    this.marked = [];

    this.search = element("input", { id: "search", type: "search", placeholder: "name or regex" });
    this.invert = element("input", { id: "invert", type: "checkbox" });
    this.kernel = element("input", { id: "kernel", type: "checkbox", checked: true });
    this.unzoom = element("button", { id: "unzoom", onclick: () => this.zoomTo([]) }, "Reset zoom");
    this.found = element("p", { id: "found" });
    this.boxes = element("div", { id: "boxes" });
    this.details = element("div", { id: "details" });
    this.search.oninput = () => {
      // Back undoes a search, not each of its letters.
      writeAddress({ search: this.search.value }, !readAddress("search") || !this.search.value);
      this.draw();
    };
    this.kernel.onchange = () => this.change({ kernel: this.kernel.checked ? "" : "hide" });
    this.invert.onchange = () => this.change({ invert: this.invert.checked ? "yes" : "", zoom: "" });
    const controls = [
      element("label", {}, "Search ", this.search),
      element("label", { title: "Innermost functions on top, their callers below" }, this.invert, " Invert"),
      element("label", {}, this.kernel, " Kernel frames"),
      this.unzoom,
      element("span", { id: "languages", className: "faint" }, languageLegend(calls)),
    ];
    // The details stick to the bottom of the window, but only within their parent.
    const graph = element("div", {}, this.boxes, this.details);
    parent.append(element("div", { className: "controls" }, ...controls), this.found, graph);
  }

  /** @param {Record<string, string>} view */
  change(view) {
    writeAddress(view, true);
    this.show(this.leaves);
  }

  /**
   * Shows them as the address says.
   * @param {import("tree.js").Leaves} leaves
   */
  show(leaves) {
    this.leaves = leaves;
    this.search.value = readAddress("search");
    this.invert.checked = readAddress("invert") === "yes";
    this.kernel.checked = readAddress("kernel") !== "hide";
    const shown = this.kernel.checked ? leaves : withoutKernel(this.calls, leaves);
    this.root = (this.invert.checked ? bottomUp : topDown)(this.calls, shown);
    this.draw();
  }

  /** @param {number[]} path */
  zoomTo(path) {
    writeAddress({ zoom: path.join(".") }, true);
    const { button, branch } = this.draw();
    button.focus({ preventScroll: true });
    button.scrollIntoView({ block: "nearest" });
    if (this.meaning.onZoom && branch.func >= 0) this.meaning.onZoom(branch.func);
  }

  applySearch() {
    const text = this.search.value;
    const matches = matcher(text);
    this.marked = text ? this.calls.functions.map(matches) : [];
    this.boxes.classList.toggle("searching", text !== "");
    const amount = text ? amountThrough(this.calls, this.leaves, this.marked) : [];
    if (amount.length) refill(this.found, ["Matches: ", ...this.meaning.describe(amount, this.root.total)]);
    else refill(this.found, [text && "No function matches."]);
  }

  /** Returns the box that is zoomed to. A zoom ends for good where its path has no time. */
  draw() {
    this.applySearch();
    const path = [this.makeBox(this.root, undefined)];
    for (const func of readAddress("zoom").split(".").filter(Boolean).map(Number)) {
      const parent = path[path.length - 1];
      const branch = parent.branch.children().find((child) => child.func === func);
      if (!branch) break;
      path.push(this.makeBox(branch, parent));
    }
    const zoomed = path[path.length - 1];
    writeAddress({ zoom: pathTo(zoomed).join(".") }, false);
    const above = path.slice(0, -1).slice(-ROWS_ABOVE);
    this.boxes.replaceChildren();
    above.forEach(({ button }, row) => this.place(button, row, 0, 1).classList.add("above"));
    const rows = this.placeTree(zoomed, above.length, 0, 1);
    this.boxes.style.height = `${rows * ROW_PX}px`;
    this.unzoom.disabled = path.length === 1;
    zoomed.button.tabIndex = 0;
    this.boxes.onmouseleave = () => this.describe(zoomed.branch);
    this.describe(zoomed.branch);
    return zoomed;
  }

  /**
   * @param {Branch} branch
   * @param {Box | undefined} parent
   */
  makeBox(branch, parent) {
    const func = this.calls.functions[branch.func];
    const button = element("button", { className: "box", tabIndex: -1 }, func ? func.label : "all");
    /** @type {Box} */
    const box = { branch, parent, children: [], button };
    if (parent) parent.children.push(box);
    button.classList.toggle("kernel", Boolean(func && func.kernel));
    button.classList.toggle("script", Boolean(func && func.language));
    button.classList.toggle("program", Boolean(func && func.program));
    button.classList.toggle("match", Boolean(this.marked[branch.func]));
    if (branch.total.length)
      button.style.backgroundColor = this.meaning.colour(branch.total, this.root.total);
    button.onclick = () => this.zoomTo(pathTo(box));
    button.onmouseenter = button.onfocus = () => this.describe(branch);
    button.onkeydown = (event) => {
      const next = boxToward(box, event.key);
      if (next) next.button.focus();
      if (event.key === "Escape") this.zoomTo([]);
      if (event.key.startsWith("Arrow")) event.preventDefault();
    };
    return box;
  }

  /**
   * @param {HTMLElement} button
   * @param {number} row
   * @param {number} left from 0 to 1, as is `width`
   * @param {number} width
   */
  place(button, row, left, width) {
    Object.assign(button.style, {
      top: `${row * ROW_PX}px`,
      left: `${100 * left}%`,
      width: `${100 * width}%`,
    });
    return this.boxes.appendChild(button);
  }

  /**
   * Returns the number of rows down to the deepest box.
   * @param {Box} box
   * @param {number} row
   * @param {number} left
   * @param {number} width
   * @returns {number}
   */
  placeTree(box, row, left, width) {
    this.place(box.button, row, left, width);
    const children = box.branch.children();
    if (row === ROWS_ABOVE + ROWS_BELOW && children.length) {
      box.button.append(" (zoom in to see deeper)");
      return row + 1;
    }
    let rows = row + 1;
    for (const child of children) {
      const childWidth = (width * sum(child.total)) / sum(box.branch.total);
      if (!(childWidth >= LEAST_WIDTH)) break;
      rows = Math.max(rows, this.placeTree(this.makeBox(child, box), row + 1, left, childWidth));
      left += childWidth;
    }
    return rows;
  }

  /** @param {Branch} branch */
  describe(branch) {
    const func = this.calls.functions[branch.func];
    const where = element("span", { className: "faint" }, `  ${func ? homeText(func) : HELP}`);
    const numbers = branch.total.length ? this.meaning.describe(branch.total, this.root.total) : ["no time"];
    refill(this.details, [
      element("div", {}, element("b", {}, func ? func.name : "all"), where),
      element("div", {}, ...numbers),
    ]);
  }
}
