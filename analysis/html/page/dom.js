// Builds elements. Text only ever becomes text nodes, never markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const result = Object.assign(document.createElement(tag), properties);
  result.append(...children);
  return result;
}

/**
 * @param {() => void} onclick
 * @param {(Node | string)[]} children
 */
export function plainButton(onclick, ...children) {
  return element("button", { type: "button", className: "plain", onclick }, ...children);
}

/**
 * Replaces an element's children. If one had the focus, the new one with the same `data-key` gets it.
 * @param {HTMLElement} parent
 * @param {(Node | string)[]} children
 */
export function refill(parent, children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren();
  for (const child of children) parent.append(child);
  const heir = focused && parent.querySelector(`[data-key="${focused.getAttribute("data-key")}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * @param {HTMLElement} button
 * @param {string | number} key
 * @param {boolean} pressed
 */
export function toggle(button, key, pressed) {
  button.dataset.key = String(key);
  button.setAttribute("aria-pressed", String(pressed));
  return button;
}

/**
 * @param {string} title
 * @param {string} filters those given to wallprof
 */
export function reveal(title, filters) {
  byId("exported").textContent = filters && `Made with ${filters}`;
  document.title = `${title} - wallprof`;
  byId("title").textContent = title;
  byId("loading").remove();
  document.getElementsByTagName("main")[0].hidden = false;
}
