// The view is kept in the page's address, so that it can be reloaded, passed on and gone back to.

/** @param {string} name */
export function readAddress(name) {
  return new URLSearchParams(location.hash.slice(1)).get(name) || "";
}

/**
 * @param {Record<string, string>} changes an empty value takes its name out
 * @param {boolean} isStep whether Back is to undo just this
 */
export function writeAddress(changes, isStep) {
  const view = new URLSearchParams(location.hash.slice(1));
  const before = view.toString();
  for (const [name, value] of Object.entries(changes)) {
    if (value) view.set(name, value);
    else view.delete(name);
  }
  if (view.toString() === before) return;
  history[isStep ? "pushState" : "replaceState"](null, "", `#${view}`);
}

/**
 * Calls `show` now, and whenever the reader comes to another address.
 * @param {() => void} show
 */
export function followAddress(show) {
  addEventListener("popstate", show);
  show();
}
