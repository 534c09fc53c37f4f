// History's selection. It outlasts paging and filtering, so that runs far apart can be compared.
import { element, find } from "./ui.js";

const storageKey = "selected-runs";
const bar = find("#selection", HTMLFormElement);
/** @type {Set<string>} */
const selected = new Set(JSON.parse(sessionStorage.getItem(storageKey) ?? "[]"));
/** @type {HTMLInputElement | undefined} */
let lastTicked;

const boxes = () => [.../** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("#runs tbody input"))];

function show() {
  sessionStorage.setItem(storageKey, JSON.stringify([...selected]));
  const shown = boxes();
  for (const box of shown) box.checked = selected.has(box.value);
  const ticked = shown.filter((box) => box.checked).length;
  const all = document.getElementById("select-all");
  if (all) Object.assign(all, { checked: ticked === shown.length, indeterminate: ticked > 0 && ticked < shown.length });

  const elsewhere = selected.size - ticked;
  bar.hidden = selected.size === 0;
  find("#selection-count", HTMLElement).textContent = `${selected.size} selected${elsewhere > 0 ? `, ${elsewhere} not on this page` : ""}`;
  find("#compare-selected", HTMLButtonElement).disabled = selected.size < 2;
  find("#selection-ids", HTMLElement).replaceChildren(
    ...[...selected].map((value) => Object.assign(element("input", ""), { type: "hidden", name: "id", value })),
  );
}

/**
 * The rows that a click means: all, those from the last click with Shift held, or its own.
 * @param {HTMLInputElement} box
 * @param {boolean} shift
 */
function reach(box, shift) {
  const shown = boxes();
  if (box.id === "select-all") return shown;
  const ends = [shown.indexOf(box), lastTicked ? shown.indexOf(lastTicked) : -1];
  return shift && ends[1] >= 0 ? shown.slice(Math.min(...ends), Math.max(...ends) + 1) : [box];
}

document.addEventListener("click", ({ target, shiftKey }) => {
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
