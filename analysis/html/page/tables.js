// The call tree, and one function's callers and callees. Time in the kernel is its caller's own.
import { splitBar } from "activities.js";
import { byId, element, plainButton, refill } from "dom.js";
import { add, neighbours, sum, topDown, withoutKernel } from "tree.js";
import { duration, homeText, percentText } from "words.js";

/** @typedef {import("tree.js").Branch} Branch */
/** @typedef {import("tree.js").Leaves} Leaves */

const OPEN_SHARE = 0.2; // branches with this much are open at first
const OPEN_DEPTH = 40;
const MOST_CHILDREN = 30;
const INDENT_PX = 8;
const MOST_INDENT = 40; // percent of the column, reached at the depth below
const DEEP = 20;

export class Tables {
  /** @param {import("data.js").Calls} calls */
  constructor(calls) {
    this.calls = calls;
    /** @type {Leaves} */
    this.leaves = new Map();
    this.root = topDown(calls, this.leaves);
    /** @type {Map<string, boolean>} what the reader opened or closed, by path */
    this.opened = new Map();
    this.func = -1;
  }

  /** @param {Leaves} leaves */
  show(leaves) {
    this.leaves = withoutKernel(this.calls, leaves);
    this.root = topDown(this.calls, this.leaves);
    this.drawTree();
    this.choose(this.func);
  }

  /**
   * @param {number[]} amount
   * @param {(Node | string)[]} self the column for it, if there is one
   * @param {(Node | string)[]} name
   */
  row(amount, self, ...name) {
    const whole = sum(this.root.total);
    const cells = [duration(sum(amount)), percentText(sum(amount), whole), ...self, splitBar(amount, whole)];
    const last = element("div", { className: "name" }, ...name);
    return element("tr", {}, ...[...cells, last].map((cell) => element("td", {}, cell)));
  }

  /**
   * Where there is no room, a name loses its scope first. A dot in a native name begins a suffix: "f.cold".
   * @param {number} func
   */
  link(func) {
    const { label, name, language } = this.calls.functions[func];
    const last = Math.max(0, label.lastIndexOf("::"), language ? label.lastIndexOf(".") : 0);
    const pieces = [label.slice(0, last), label.slice(last)].map((piece) => element("span", {}, piece));
    const button = plainButton(() => this.choose(func), ...pieces);
    button.classList.add("function", ...(language ? ["script"] : []));
    button.title = `${name}  ${homeText(this.calls.functions[func])}`;
    return button;
  }

  /**
   * @param {Branch[]} branches
   * @param {number[]} path of their parent
   * @returns {HTMLElement[]}
   */
  treeRows(branches, path) {
    const rows = branches.slice(0, MOST_CHILDREN).flatMap((branch) => this.branchRows(branch, path));
    /** @type {number[]} */
    const rest = [];
    for (const branch of branches.slice(MOST_CHILDREN)) add(rest, branch.total);
    if (rest.length)
      rows.push(this.row(rest, [""], twisty(path.length), `${branches.length - MOST_CHILDREN} more`));
    return rows;
  }

  /**
   * @param {Branch} branch
   * @param {number[]} above
   */
  branchRows(branch, above) {
    const path = [...above, branch.func];
    const key = path.join();
    const children = branch.children();
    const heavy = sum(branch.total) >= OPEN_SHARE * sum(this.root.total) && path.length < OPEN_DEPTH;
    const open = this.opened.has(key) ? Boolean(this.opened.get(key)) : heavy;
    const handle = twisty(above.length);
    if (children.length) {
      Object.assign(handle, {
        disabled: false,
        textContent: open ? "▾" : "▸",
        title: open ? "Close" : "Open",
      });
      handle.dataset.key = key;
      handle.setAttribute("aria-expanded", String(open));
      handle.onclick = () => {
        this.opened.set(key, !open);
        if (!open) this.openChain(children, key);
        this.drawTree();
      };
    }
    const row = this.row(
      branch.total,
      [branch.self ? duration(branch.self) : ""],
      handle,
      this.link(branch.func),
    );
    return open ? [row, ...this.treeRows(children, path)] : [row];
  }

  /**
   * Opens on, for as long as there is only one way to go.
   * @param {Branch[]} children
   * @param {string} key
   */
  openChain(children, key) {
    for (let depth = 0; children.length === 1 && depth < OPEN_DEPTH; depth++) {
      key += `,${children[0].func}`;
      this.opened.set(key, true);
      children = children[0].children();
    }
  }

  drawTree() {
    refill(byId("tree"), this.treeRows(this.root.children(), []));
  }

  /**
   * @param {string} id
   * @param {Leaves} amounts by function
   * @param {string} none what function -1 is called
   */
  neighbourTable(id, amounts, none) {
    const longest = [...amounts].sort(([, a], [, b]) => sum(b) - sum(a)).slice(0, MOST_CHILDREN);
    const rows = longest.map(([func, amount]) => {
      const name = func < 0 ? element("em", {}, none) : this.link(func);
      name.dataset.key = "neighbour";
      return this.row(amount, [], name);
    });
    return element("table", { id }, ...rows);
  }

  /** @param {number} func */
  choose(func) {
    this.func = func;
    const chosen = this.calls.functions[func];
    if (!chosen || chosen.kernel) {
      const hint = "Click one of the program's functions in the call tree or the flame graph.";
      refill(byId("neighbours"), [element("p", { className: "faint" }, hint)]);
      return;
    }
    const { above, below } = neighbours(this.calls, this.leaves, func);
    const total = sum([...above.values()].map(sum));
    refill(byId("neighbours"), [
      element("h3", {}, chosen.name, element("small", {}, "total ", duration(total))),
      element("p", { className: "faint" }, homeText(chosen)),
      element("h3", {}, "Called by"),
      this.neighbourTable("callers", above, "the start of a thread"),
      element("h3", {}, "Calls"),
      this.neighbourTable("callees", below, "self"),
    ]);
  }
}

/** @param {number} depth */
function twisty(depth) {
  const button = element("button", { className: "plain twisty", disabled: true });
  button.style.marginLeft = `min(${depth * INDENT_PX}px, ${MOST_INDENT * Math.min(1, depth / DEEP)}%)`;
  return button;
}
