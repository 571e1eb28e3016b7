// Sums amounts over the tree of calls. An amount is an array of times, all of one length.

/** @typedef {import("data.js").Calls} Calls */
/** @typedef {Map<number, number[]>} Leaves the amount that ends in each call */

/**
 * @typedef {object} Branch
 * @property {number} func -1 at the root
 * @property {number[]} total
 * @property {number} self
 * @property {() => Branch[]} children the longest first; worked out when asked for
 */

/** @param {number[]} amount */
export function sum(amount) {
  return amount.reduce((a, b) => a + b, 0);
}

/**
 * @param {number[]} total
 * @param {number[]} amount
 */
export function add(total, amount) {
  for (let i = 0; i < amount.length; i++) total[i] = (total[i] || 0) + amount[i];
}

/**
 * @param {Map<number, number[]>} amounts
 * @param {number} key
 * @param {number[]} amount
 */
export function addTo(amounts, key, amount) {
  const known = amounts.get(key);
  if (known) add(known, amount);
  else amounts.set(key, amount.slice());
}

/**
 * @template Value
 * @param {Map<number, Value[]>} lists
 * @param {number} key
 * @param {Value} value
 */
function pushTo(lists, key, value) {
  const known = lists.get(key);
  if (known) known.push(value);
  else lists.set(key, [value]);
}

/** @param {Branch[]} branches */
function longestFirst(branches) {
  return branches.sort((a, b) => sum(b.total) - sum(a.total));
}

/**
 * Gives the kernel's time to the functions that entered it.
 * @param {Calls} calls
 * @param {Leaves} leaves
 */
export function withoutKernel({ callers, callees, functions }, leaves) {
  /** @type {Leaves} */
  const result = new Map();
  leaves.forEach((amount, call) => {
    while (callers[call] > 0 && functions[callees[call]].kernel) call = callers[call];
    addTo(result, call, amount);
  });
  return result;
}

/**
 * A branch's children are the functions that it calls.
 * @param {Calls} calls
 * @param {Leaves} leaves
 */
export function topDown({ callers, callees }, leaves) {
  /** @type {Leaves} */
  const totals = new Map();
  /** @type {Map<number, number[]>} */
  const children = new Map();
  leaves.forEach((amount, call) => addTo(totals, call, amount));
  for (let call = callers.length - 1; call > 0; call--) {
    const total = totals.get(call);
    if (!total) continue;
    addTo(totals, callers[call], total);
    pushTo(children, callers[call], call);
  }
  /** @type {(call: number) => Branch} */
  const branch = (call) => ({
    func: callees[call],
    total: totals.get(call) || [],
    self: sum(leaves.get(call) || []),
    children: () => longestFirst((children.get(call) || []).map(branch)),
  });
  return branch(0);
}

/**
 * The root's children are the functions in which time was spent, and a branch's children are its callers.
 * @param {Calls} calls
 * @param {Leaves} leaves
 */
export function bottomUp({ callers, callees }, leaves) {
  /** @type {(func: number, climbers: [number, number[]][], depth: number) => Branch} */
  const branch = (func, climbers, depth) => {
    /** @type {number[]} */
    const total = [];
    for (const [, amount] of climbers) add(total, amount);
    const children = () => {
      /** @type {Map<number, [number, number[]][]>} */
      const next = new Map();
      for (const [call, amount] of climbers) if (call) pushTo(next, callees[call], [callers[call], amount]);
      return longestFirst([...next].map(([caller, rest]) => branch(caller, rest, depth + 1)));
    };
    return { func, total, self: depth === 1 ? sum(total) : 0, children };
  };
  return branch(-1, [...leaves], 0);
}

/**
 * The amount of the stacks that hold any of the marked functions.
 * @param {Calls} calls
 * @param {Leaves} leaves
 * @param {boolean[]} marked by function
 */
export function amountThrough({ callers, callees }, leaves, marked) {
  const inside = new Uint8Array(callers.length);
  for (let call = 1; call < callers.length; call++)
    inside[call] = inside[callers[call]] | +marked[callees[call]];
  /** @type {number[]} */
  const total = [];
  leaves.forEach((amount, call) => inside[call] && add(total, amount));
  return total;
}

/**
 * A function's time by its caller, and by its callee; -1 stands for none. A stack that holds the function
 * several times counts once, for the outermost caller and the innermost callee.
 * @param {Calls} calls
 * @param {Leaves} leaves
 * @param {number} func
 */
export function neighbours({ callers, callees }, leaves, func) {
  /** @type {{above: Leaves, below: Leaves}} */
  const result = { above: new Map(), below: new Map() };
  leaves.forEach((amount, leaf) => {
    let outermost = 0;
    for (let call = leaf, callee = -1; call; callee = callees[call], call = callers[call]) {
      if (callees[call] !== func) continue;
      if (!outermost) addTo(result.below, callee, amount);
      outermost = call;
    }
    if (outermost) addTo(result.above, callees[callers[outermost]], amount);
  });
  return result;
}
