// The list of choices that opens under any field marked data-choices.
import { element, find } from "./ui.js";

/**
 * @typedef {{value: string, label: string, detail: string, chip: string, tone: string}} Choice
 * @typedef {{choices: Choice[], empty: string}} Choices
 */

const mostShown = 60; // typing narrows the rest down
const list = find("#choices", HTMLElement);

/** @type {{field: HTMLInputElement, offer: Choices, shown: Choice[], active: number, filter: string} | null} */
let open = null;

/** A match at the start of a name comes first, then one in the name, then one in the detail. @param {Choice} choice @param {string} filter */
function rank(choice, filter) {
  const names = `${choice.label} ${choice.value}`.toLowerCase().split(/[\s,]+/);
  if (names.includes(filter)) return 0;
  if (names.some((name) => name.replace(/^-+/, "").startsWith(filter.replace(/^-+/, "")))) return 1;
  if (names.join(" ").includes(filter)) return 2;
  return choice.detail.toLowerCase().includes(filter) ? 3 : -1;
}

/** @param {Choice} choice @param {number} index */
function row(choice, index) {
  const made = element("div", "choice", element("span", "choice-label", choice.label));
  if (choice.chip) made.append(element("span", `chip ${choice.tone}`, choice.chip));
  if (choice.detail) made.append(element("span", "choice-detail", choice.detail));
  Object.assign(made, { id: `choice-${index}`, role: "option" });
  return made;
}

function draw() {
  if (!open) return;
  const { field, offer, filter } = open;
  open.shown = offer.choices
    .map((choice) => ({ choice, place: filter ? rank(choice, filter) : 0 }))
    .filter(({ place }) => place >= 0)
    .sort((a, b) => a.place - b.place)
    .slice(0, mostShown)
    .map(({ choice }) => choice);
  const nothing = Object.assign(element("div", "choice muted", offer.empty), { role: "option", ariaDisabled: "true" });
  list.replaceChildren(...(open.shown.length > 0 ? open.shown.map(row) : [nothing]));
  list.dataset.of = field.dataset.choices;
  list.hidden = false;
  list.scrollTop = 0;
  field.ariaExpanded = "true";
  activate(-1);
  place();
}

function place() {
  if (!open) return;
  const box = open.field.getBoundingClientRect();
  const margin = 12;
  const [above, below] = [box.top - margin, innerHeight - box.bottom - margin];
  const opensDown = below > innerHeight / 3 || below > above;
  Object.assign(list.style, {
    left: `${box.left}px`,
    width: `${box.width}px`,
    top: opensDown ? `${box.bottom + 4}px` : "",
    bottom: opensDown ? "" : `${innerHeight - box.top + 4}px`,
    maxHeight: `min(24rem, ${opensDown ? below : above}px)`,
  });
}

/** @param {number} index */
function activate(index) {
  if (!open) return;
  open.active = index;
  [...list.children].forEach((option, i) => (option.ariaSelected = String(i === index)));
  if (index < 0) return open.field.removeAttribute("aria-activedescendant");
  open.field.setAttribute("aria-activedescendant", `choice-${index}`);
  list.children[index].scrollIntoView({ block: "nearest" });
}

function closeChoices() {
  if (!open) return;
  activate(-1);
  open.field.ariaExpanded = "false";
  list.hidden = true;
  open = null;
}

/**
 * Starts offering choices. A chosen one is put in its field, which then fires "choose".
 * @param {(field: HTMLInputElement) => Promise<Choices | null>} load
 */
export function offerChoices(load) {
  /** @param {EventTarget | null} field @param {boolean} typed */
  async function show(field, typed) {
    if (!(field instanceof HTMLInputElement) || !field.dataset.choices) return;
    const filter = typed ? field.value.trim().toLowerCase() : "";
    if (open?.field === field) {
      open.filter = filter;
      return draw();
    }
    closeChoices();
    const opened = (open = { field, filter, offer: { choices: /** @type {Choice[]} */ ([]), empty: "Looking…" }, shown: [], active: -1 });
    draw();
    opened.offer = (await load(field)) ?? { choices: [], empty: "Nothing could be listed." };
    if (open === opened) draw();
  }

  /** @param {number} index */
  function choose(index) {
    if (!open?.shown[index]) return;
    const { field, shown } = open;
    closeChoices();
    field.value = shown[index].value;
    field.dispatchEvent(new Event("choose", { bubbles: true }));
  }

  /** @param {KeyboardEvent} event */
  function steer(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!open) return void (step === 1 && show(event.target, false));
    const count = open.shown.length;
    if (step && count > 0) activate(open.active < 0 && step < 0 ? count - 1 : (open.active + step + count) % count);
    else if (event.key === "Enter" && open.active >= 0) choose(open.active);
    else if (event.key === "Escape") closeChoices();
    else return void (event.key === "Enter" && closeChoices());
    event.preventDefault();
  }

  document.addEventListener("click", (event) => void show(event.target, false));
  document.addEventListener("input", (event) => void show(event.target, true));
  document.addEventListener("keydown", steer, { capture: true });
  document.addEventListener("focusout", closeChoices);
  document.addEventListener("scroll", place, { capture: true, passive: true });
  addEventListener("resize", place);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the field keeps the focus
  list.addEventListener("click", ({ target }) => {
    const option = target instanceof Element ? target.closest(".choice") : null;
    if (option) choose([...list.children].indexOf(option));
  });
}
