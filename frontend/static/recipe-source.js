// The source pane: a plain text area over a coloured copy of its text.
import { element, find } from "./ui.js";

export const source = find("#source", HTMLTextAreaElement);
const colours = find("#source-colours", HTMLElement);
const scroller = find(".source-scroll", HTMLElement);

const tokens =
  /(?<comment>#.*)|(?<table>^\s*\[\[?[\w. -]+\]\]?(?=\s*(?:#|$)))|(?<key>(?:"[^"]*"|[\w.-]+)(?=\s*=))|(?<text>"(?:[^"\\]|\\.)*"|'[^']*')|(?<number>-?\b(?:\d[\d_.]*|true|false)\b)/g;
const longestColouredLine = 2000;

/** @param {string} line */
function coloured(line) {
  const row = element("div", "source-line");
  let done = 0;
  for (const match of line.length > longestColouredLine ? [] : line.matchAll(tokens)) {
    const [kind] = Object.entries(match.groups ?? {}).find(([, text]) => text !== undefined) ?? [];
    row.append(line.slice(done, match.index), element("span", `toml-${kind}`, match[0]));
    done = match.index + match[0].length;
  }
  row.append(line.slice(done));
  return row;
}

/** Redraws the lines that changed, and returns the number of the first. */
function paint() {
  const lines = source.value.split("\n");
  const rows = [...colours.children];
  let [head, tail] = [0, 0];
  const shared = Math.min(lines.length, rows.length);
  while (head < shared && rows[head].textContent === lines[head]) head++;
  while (head + tail < shared && rows.at(-1 - tail)?.textContent === lines.at(-1 - tail)) tail++;
  const fresh = document.createDocumentFragment();
  for (const line of lines.slice(head, lines.length - tail)) fresh.append(coloured(line));
  for (const row of rows.slice(head, rows.length - tail)) row.remove();
  colours.insertBefore(fresh, colours.children[head] ?? null);
  return head + 1;
}

/** Replaces the text, and brings the change into view. @param {string} text */
export function setSource(text) {
  const wasEmpty = colours.children.length === 0;
  if (text === source.value && !wasEmpty) return;
  source.value = text;
  const line = paint();
  if (!wasEmpty) showLine(line);
}

/** @param {number[]} lines */
export function markBadLines(lines) {
  for (const row of colours.querySelectorAll(".bad-line")) row.classList.remove("bad-line");
  for (const line of lines) colours.children[line - 1]?.classList.add("bad-line");
}

/** Marks a line and scrolls the pane, but not the page, to it. Line 0 marks none. @param {number} line */
export function showLine(line) {
  colours.querySelector(".current-line")?.classList.remove("current-line");
  const row = colours.children[line - 1];
  if (!(row instanceof HTMLElement)) return;
  row.classList.add("current-line");
  const hidden = row.offsetTop < scroller.scrollTop || row.offsetTop + row.offsetHeight > scroller.scrollTop + scroller.clientHeight;
  if (hidden) scroller.scrollTop = row.offsetTop - scroller.clientHeight / 2;
}

/** Puts the caret at the end of a line. @param {number} line */
export function editLine(line) {
  const end = source.value.split("\n").slice(0, line).join("\n").length;
  source.focus({ preventScroll: true });
  source.setSelectionRange(end, end);
  showLine(line);
}

source.addEventListener("input", () => {
  paint();
  showLine(0);
});
