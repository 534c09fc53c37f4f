// The recipe editor. The source is its only state: each control sends a change
// with it, and the server answers with the new source and the page to match.
import { offerChoices } from "./combobox.js";
import { morph } from "./morph.js";
import { editLine, markBadLines, setSource, showLine, source } from "./recipe-source.js";
import { ask, find, request } from "./ui.js";

/**
 * @typedef {{op?: string, table?: string, key?: string, name?: string, index?: number, value?: string}} Change
 * @typedef {{path: string, source: string, base: string, kept: string, left?: Record<string, string>}} Draft
 * @typedef {Draft & {experiment: string, touched: boolean, badLines: number[]}} State
 * @typedef {State & {next: string, html: string}} Reply
 */

const typingPauseMs = 180;
const editor = find("#editor", HTMLElement);

/** @type {State} */
let state = JSON.parse(find("#recipe-state", HTMLElement).textContent);
/** @type {{text: string, by: Element | null}[]} */
const earlier = [];
let queue = Promise.resolve(true);
let queued = 0;
/** @type {{timer: number, send: () => void} | null} */
let typing = null;
let watch = new AbortController();
/** What the controls show and the source does not hold yet. @type {Map<HTMLElement, Change>} */
const unsent = new Map();
let answering = true;
let saving = false;
let drawnBadge = { textContent: "", className: "" };

/** @param {string} url @param {Change} change @param {RequestInit} [init] */
async function post(url, change, init) {
  const { path, base, kept, left, experiment, touched } = state;
  const fresh = location.pathname !== "/recipes/edit";
  const body = JSON.stringify({ path, base, kept, left, experiment, touched, fresh, source: source.value, change });
  return (await request(url, { method: "POST", headers: { "Content-Type": "application/json" }, body, ...init }))?.json() ?? null;
}

/**
 * Runs the server's actions one at a time, each on the text that the last one left.
 * @param {string} action
 * @param {Change} [change]
 * @param {Element | null} [by] the control; what is typed in one is undone as one
 */
function act(action, change = {}, by = null) {
  finishTyping();
  queued++;
  editor.ariaBusy = "true";
  queue = queue.then(() => perform(action, change, by)).catch(() => false).finally(() => {
    editor.ariaBusy = String(--queued > 0);
    showUnsent();
  });
  return queue;
}

/**
 * Runs an action that saves: after all that the form shows has reached the source, and not twice at once.
 * @param {string} action @param {Change} [change] @param {Element | null} [by]
 */
async function save(action, change, by) {
  if (saving) return false;
  saving = true;
  finishTyping();
  let done = queued === 0 || (await queue);
  await new Promise((resolve) => setTimeout(resolve)); // for the senders of those changes to see their answers
  for (const [control, waiting] of [...unsent]) done &&= await send(control, waiting);
  done &&= await act(action, change, by);
  saving = done && (action === "run" || action === "tune"); // the page is leaving
  return done;
}

const hasUnsent = () => unsent.size > 0 || source.value !== state.source;

/** The server's badge knows only of what reached it. */
function showUnsent() {
  const textContent = answering ? "unsaved changes" : "not saved: Assay is not answering";
  Object.assign(find("#save-state", HTMLElement), hasUnsent() ? { textContent, className: "badge warn" } : drawnBadge);
}

/** @param {string} action @param {Change} change @param {Element | null} by @returns {Promise<boolean>} */
async function perform(action, change, by) {
  const sent = source.value;
  /** @type {Reply | null} */
  const reply = await post(`/recipes/editor/${action}`, change);
  if (reply || action === "check") answering = reply !== null;
  if (!reply) return action !== "check" && perform("check", {}, null).then(() => false);
  state.kept = reply.kept;
  // What was typed in the source meanwhile wins, and the change is made again on top of it.
  if (source.value !== sent && reply.source !== sent) return perform(action === "change" ? action : "check", change, by);
  const continues = by === undoButton || (by !== null && earlier.at(-1)?.by === by && (by === source || isTyped(by)));
  if (reply.source !== state.source && !continues) earlier.push({ text: state.source, by });
  state = { ...reply, touched: reply.touched || source.value !== sent };
  if (source.value === sent) setSource(reply.source);
  const address = new URLSearchParams({ path: state.path, ...(state.kept && { kept: state.kept }) });
  if (state.touched || state.base) history.replaceState(null, "", `/recipes/edit?${address}`);
  if (reply.next) location.assign(reply.next);
  // A later change would be drawn over with a value that is already out of date.
  else if (queued === 1 && !typing) redraw(reply.html, by);
  else if (reply.source !== sent) drawnBadge = { textContent: "unsaved changes", className: "badge warn" };
  return true;
}

/** @param {string} html @param {Element | null} by */
function redraw(html, by) {
  const before = new Set([...editor.querySelectorAll("[data-fresh]")].map((field) => field.id));
  const revision = editor.dataset.revision;
  morph(editor, html);
  const added = [...editor.querySelectorAll("[data-fresh]")].filter((field) => !before.has(field.id)).at(-1);
  const adds = by instanceof HTMLElement && /^(add-|copy-|sweep|override)/.test(by.dataset.op ?? "");
  if (adds && added instanceof HTMLInputElement && !(added.value && by.hasAttribute("data-adds"))) {
    added.focus();
    added.select();
  }
  settle();
  if (editor.dataset.revision !== revision) void watchFile();
}

function settle() {
  const { textContent, className } = find("#save-state", HTMLElement);
  drawnBadge = { textContent, className };
  markBadLines(state.badLines);
  undoButton.disabled = earlier.length === 0;
  const table = editor.dataset.awaitsFlags;
  if (table) void post("/recipes/choices/flags", { table }).then((answered) => answered && act("check"));
}

/** Waits for the file to change outside. A hidden page does not, since a browser has few connections. */
async function watchFile() {
  watch.abort();
  if (document.hidden || !state.base) return;
  watch = new AbortController();
  const query = new URLSearchParams({ path: state.path, revision: editor.dataset.revision ?? "" });
  const response = await fetch(`/recipes/changed?${query}`, { signal: watch.signal }).catch(() => null);
  if (response?.status === 200) void act("check");
}

/** @param {() => void} send */
function afterPause(send) {
  clearTimeout(typing?.timer);
  typing = { send, timer: setTimeout(finishTyping, typingPauseMs) };
}

function finishTyping() {
  const pending = typing;
  typing = null;
  clearTimeout(pending?.timer);
  pending?.send();
}

/** @param {HTMLElement} control @returns {Change} */
function changeOf(control) {
  const { op, table, key, name, index } = control.dataset;
  let value = "value" in control ? String(control.value) : "";
  if (control instanceof HTMLInputElement && control.type === "checkbox") value = control.checked ? "true" : "";
  return { op, table, key, name, value, index: Number(index ?? 0) };
}

/** Reports whether a control sends its text as it is typed. @param {EventTarget | null} control @returns {control is HTMLElement} */
function isTyped(control) {
  return control instanceof HTMLElement && control.matches(":is([type=text], textarea)[data-op]:not([data-adds])");
}

/**
 * A change stays unsent until the server has answered. One that it refuses stays only in an adder.
 * @param {HTMLElement} control @param {Change} change
 */
async function send(control, change) {
  const adder = control instanceof HTMLInputElement && "adds" in control.dataset ? control : null;
  if (adder && !change.value?.trim()) return true;
  if (adder) adder.value = "";
  unsent.set(control, change);
  const done = await act("change", change, control);
  if (adder && !done) adder.value ||= change.value ?? "";
  else if (answering && unsent.get(control) === change) unsent.delete(control);
  showUnsent();
  return done;
}

function forgetUnsent() {
  for (const control of unsent.keys()) {
    if (control instanceof HTMLInputElement && "adds" in control.dataset) control.value = "";
  }
  unsent.clear();
}

/** @param {EventTarget | null} control */
function commit(control) {
  if (control instanceof HTMLElement && control.dataset.op) void send(control, changeOf(control));
}

/** @param {HTMLButtonElement} button */
async function press(button) {
  const { action, op, showLine: line, ask: question } = button.dataset;
  if (line) editLine(Number(line));
  if (button.disabled || (question && !(await ask(question)))) return;
  if (action && ["save", "save-as", "overwrite", "run", "tune"].includes(action)) return void save(action, changeOf(button), button);
  if (action === "revert") forgetUnsent();
  if (op || action) await act(action ?? "change", changeOf(button), button);
}

const undoButton = find("#undo", HTMLButtonElement);
async function undo() {
  finishTyping();
  await queue;
  forgetUnsent();
  const step = earlier.pop();
  if (!step) return;
  setSource(step.text);
  state.touched = true;
  void act("check", {}, undoButton);
}
undoButton.addEventListener("click", undo);

editor.addEventListener("input", ({ target }) => {
  if (target === source) {
    state.touched = true;
    afterPause(() => void act("check", {}, source));
  } else if (isTyped(target)) {
    // A field that is emptied on the way to another value must not lose its line in the source.
    afterPause(() => void (changeOf(target).value?.trim() && commit(target)));
    unsent.set(target, changeOf(target));
  } else if (target instanceof HTMLInputElement && "adds" in target.dataset) {
    if (target.value.trim()) unsent.set(target, changeOf(target));
    else unsent.delete(target);
  }
  showUnsent();
});
editor.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLElement && target.isConnected && !target.hasAttribute("data-adds")) commit(target);
});
editor.addEventListener("choose", ({ target }) => commit(target));
editor.addEventListener("focusin", ({ target }) => {
  finishTyping();
  if (target instanceof HTMLElement && target.dataset.line) showLine(Number(target.dataset.line));
});
editor.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("button[type=button]");
  if (button instanceof HTMLButtonElement) void press(button);
});
editor.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.dataset.action) return;
  event.preventDefault();
  const done = await (form.dataset.action === "save-as" ? save : act)(form.dataset.action, { value: String(new FormData(form).get("value")) });
  // A message would lie behind the dialog.
  if (!done || "closes" in form.dataset) form.closest("dialog")?.close();
  else form.reset();
});
document.addEventListener("keydown", (event) => {
  const command = event.ctrlKey || event.metaKey;
  const inField = event.target instanceof Element && event.target.matches("input[type=text], textarea");
  if (command && event.key === "s") void save("save");
  else if (command && event.key === "Enter") void press(find("#run", HTMLButtonElement));
  else if (command && event.key === "z" && !inField) void undo();
  else return void (event.key === "Enter" && inField && event.target instanceof HTMLInputElement && !event.defaultPrevented && commit(event.target));
  event.preventDefault();
});
document.addEventListener("visibilitychange", watchFile);
addEventListener("pageshow", () => (saving = false));
addEventListener("beforeunload", (event) => {
  if (!answering && hasUnsent()) event.preventDefault();
});
addEventListener("pagehide", () => {
  const field = document.activeElement;
  const change = isTyped(field) ? changeOf(field) : [...unsent.values()].at(-1);
  if (typing || unsent.size > 0) void post(`/recipes/editor/${change ? "change" : "check"}`, change ?? {}, { keepalive: true });
});

offerChoices((field) => post(`/recipes/choices/${field.dataset.choices}`, { table: field.dataset.table }));
setSource(state.source);
settle();
void watchFile();
