// History's selection. It outlasts paging and filtering, so that runs far apart can be compared.
import { element, find } from "./ui.js";

const storageKey = "selected-runs";
const bar = find("#selection", HTMLFormElement);
/** @type {Set<string>} */
const selected = new Set(JSON.parse(sessionStorage.getItem(storageKey) ?? "[]"));
/** @type {HTMLInputElement | undefined} */
let lastTicked;

/** The boxes of single runs. @param {ParentNode | null} [within] */
const boxes = (within = document.getElementById("runs")) =>
  [.../** @type {Iterable<HTMLInputElement>} */ (within?.querySelectorAll("tbody input[value]") ?? [])];

/** Makes a box show how many of those that it stands for are ticked. @param {Element | null} box @param {HTMLInputElement[]} own */
function summarize(box, own) {
  const ticked = own.filter(({ checked }) => checked).length;
  if (box) Object.assign(box, { checked: ticked === own.length, indeterminate: ticked > 0 && ticked < own.length });
}

function show() {
  sessionStorage.setItem(storageKey, JSON.stringify([...selected]));
  const shown = boxes();
  for (const box of shown) box.checked = selected.has(box.value);
  summarize(document.getElementById("select-all"), shown);
  for (const group of document.querySelectorAll(".history-group")) summarize(group.querySelector("[data-group]"), boxes(group));

  const elsewhere = selected.size - shown.filter((box) => box.checked).length;
  const remove = find("#delete-selected", HTMLButtonElement);
  if (elsewhere > 0) remove.setAttribute("hx-confirm", `Delete ${selected.size} selected? ${elsewhere} of them cannot be seen on this page.`);
  else remove.removeAttribute("hx-confirm");
  bar.hidden = selected.size === 0;
  find("#selection-count", HTMLElement).textContent = `${selected.size} selected${elsewhere > 0 ? `, ${elsewhere} not on this page` : ""}`;
  find("#compare-selected", HTMLButtonElement).disabled = selected.size < 2;
  find("#selection-ids", HTMLElement).replaceChildren(
    ...[...selected].map((value) => Object.assign(element("input", ""), { type: "hidden", name: "id", value })),
  );
}

/**
 * The rows that a click means: all, an experiment's, those from the last click with Shift held, or its own.
 * @param {HTMLInputElement} box
 * @param {boolean} shift
 */
function reach(box, shift) {
  const shown = boxes();
  if (box.id === "select-all") return shown;
  if ("group" in box.dataset) return boxes(box.closest("tbody"));
  const ends = [shown.indexOf(box), lastTicked ? shown.indexOf(lastTicked) : -1];
  return shift && ends[1] >= 0 ? shown.slice(Math.min(...ends), Math.max(...ends) + 1) : [box];
}

/** @param {Element | null} group @param {boolean} open */
function fold(group, open) {
  group?.classList.toggle("open", open);
  group?.querySelector(".history-unfold")?.setAttribute("aria-expanded", String(open));
}

// Back finds the experiments as they were left.
for (const [id, open] of Object.entries(history.state?.open ?? {})) fold(document.getElementById(id), open);

document.addEventListener("click", ({ target, shiftKey }) => {
  const unfold = target instanceof Element ? target.closest(".history-unfold") : null;
  const group = unfold?.closest("tbody");
  if (group) {
    const open = !group.classList.contains("open");
    fold(group, open);
    history.replaceState({ ...history.state, open: { ...history.state?.open, [group.id]: open } }, "");
  }
  if (!(target instanceof HTMLInputElement) || !target.closest("#runs")) return;
  for (const { value } of reach(target, shiftKey)) {
    if (target.checked) selected.add(value);
    else selected.delete(value);
  }
  lastTicked = target;
  show();
});
bar.addEventListener("reset", () => {
  selected.clear();
  show();
});
document.addEventListener("htmx:afterSwap", show);
addEventListener("pageshow", show);

for (const id of new URLSearchParams(location.search).get("deleted")?.split(" ") ?? []) selected.delete(id);
show();
