// The live view's copies of the components in view/components.templ.
import { element, find } from "./ui.js";

/** @type {{limitLabels: Record<string, string>, plainLimits: string[], badgeTones: Record<string, string>, devices: Record<string, string>}} */
const words = JSON.parse(find("#words", HTMLScriptElement).text);

/** @param {string} word */
export const badge = (word) => element("span", `badge ${words.badgeTones[word] ?? ""}`, word);

/** @param {number} index */
export const armClass = (index) => `arm-${Math.max(index, 0) % 8}`;

/** @param {string} code */
export function limitChip(code) {
  return element("span", words.plainLimits.includes(code) ? "chip" : "chip warn", words.limitLabels[code] ?? code.replaceAll("-", " "));
}

/** @param {string} id */
export function deviceName(id) {
  return id in words.devices ? `${words.devices[id]} (${id})` : id;
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Rebuilds an element only when its data changed, which keeps focus and selection, and spares the layout.
 * @param {Element} target
 * @param {unknown} data
 * @param {() => (Node | string)[]} build
 */
export function refill(target, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(target) === key) return;
  shown.set(target, key);
  target.replaceChildren(...build());
}

/** @param {Element} target @param {string} text */
export function setText(target, text) {
  change(target, { textContent: text });
}

/**
 * Sets only the properties that differ: even setting the same value can cost a repaint.
 * @template {Element} T
 * @param {T} target
 * @param {Partial<T>} properties
 */
export function change(target, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (Reflect.get(target, name) !== value) Reflect.set(target, name, value);
  }
}

/**
 * Sets a growing text, and follows its end unless the reader has scrolled up.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function setTail(target, text) {
  if (target.textContent === text) return;
  const atEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 30;
  target.textContent = text;
  if (atEnd) target.scrollTop = target.scrollHeight;
}
