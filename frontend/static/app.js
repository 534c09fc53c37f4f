// The behaviour that every page has. Markup asks for it with data- attributes,
// since the content security policy allows no inline script.
import { copyPost } from "./post.js";
import { ask, clearErrors, download, find, inWindow, noticeHeader, request, toast, unreachable } from "./ui.js";

// The cookie now holds the token, so keep it out of bookmarks and screenshots.
const address = new URL(location.href);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(history.state, "", address);
}

const carried = sessionStorage.getItem(noticeHeader);
sessionStorage.removeItem(noticeHeader);
if (carried) toast(carried);

/** @param {string} name @param {(detail: any, event: Event) => void} listener */
function onHtmx(name, listener) {
  document.addEventListener(`htmx:${name}`, (event) => listener(/** @type {CustomEvent} */ (event).detail, event));
}

// What acts must act once: on a double click, and on a request that waited behind one that leaves the page.
const leavingMs = 2000;
let leavingUntil = 0;
onHtmx("beforeRequest", ({ requestConfig }, event) => {
  if (requestConfig.verb !== "get" && performance.now() < leavingUntil) event.preventDefault();
});
const acting = `button:is([hx-post], [data-action], [data-op^=drop-], [data-cancel], [data-next]),
  form:is([hx-post], [method=post]) button:not([type=button])`;
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest(acting)) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

// An error is about the last thing that the user did. If the next fails too, that says so itself.
document.addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("button, a[href]") && !target.closest(".toast")) clearErrors();
}, { capture: true });
document.addEventListener("input", () => clearErrors());
onHtmx("afterRequest", ({ successful }) => successful && clearErrors(unreachable));
// The page leaves room for messages, so that none keeps a button covered.
const toasts = find("#toasts", HTMLElement);
new ResizeObserver(() => document.body.style.setProperty("--toasts", `${toasts.offsetHeight}px`)).observe(toasts);

// What was typed into a dialog goes with it, whichever way it is closed.
document.addEventListener("close", ({ target }) => {
  if (!(target instanceof HTMLDialogElement)) return;
  target.querySelector("form")?.reset();
  for (const problem of target.querySelectorAll(".when-filled")) problem.replaceChildren();
}, { capture: true });

onHtmx("responseError", ({ xhr }) => toast(xhr.responseText, "bad"));
onHtmx("sendError", () => toast(unreachable, "bad"));
onHtmx("beforeOnLoad", ({ xhr }) => {
  const notice = xhr.getResponseHeader(noticeHeader);
  const leaving = xhr.getResponseHeader("HX-Redirect") ?? xhr.getResponseHeader("HX-Refresh");
  if (leaving) leavingUntil = performance.now() + leavingMs;
  if (!notice) return;
  if (leaving) sessionStorage.setItem(noticeHeader, decodeURIComponent(notice));
  else toast(decodeURIComponent(notice));
});
onHtmx("confirm", async ({ question, elt, issueRequest }, event) => {
  if (!question) return;
  event.preventDefault();
  if (await ask(question, elt.dataset.confirmAction)) issueRequest(true);
});

/** @param {Element} control @param {Promise<unknown>} work */
async function whileBusy(control, work) {
  control.setAttribute("aria-busy", "true");
  await work.finally(() => control.removeAttribute("aria-busy"));
}

/** @param {string} selector */
async function copy(selector) {
  const source = find(selector, HTMLElement);
  const isField = source instanceof HTMLTextAreaElement || source instanceof HTMLInputElement;
  try {
    await navigator.clipboard.writeText(isField ? source.value : source.textContent);
    toast("Copied.");
  } catch {
    if (isField) source.select();
    else getSelection()?.selectAllChildren(source);
    toast("The text is selected: press Ctrl+C to copy it.");
  }
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Choosing the system's own theme goes back to following the system.
  root.dataset.theme = theme === system ? "" : theme;
  document.dispatchEvent(new Event("assay:theme"));
  void request("/settings/theme", { method: "POST", body: new URLSearchParams({ value: root.dataset.theme }), keepalive: true });
}

/** @param {HTMLAnchorElement} link @param {Event} event */
function follow(link, event) {
  if (link.hasAttribute("data-download")) {
    event.preventDefault();
    void whileBusy(link, download(link.href));
  } else if (inWindow() && link.origin !== location.origin) {
    event.preventDefault();
    void request("/open", { method: "POST", body: new URLSearchParams({ url: link.href }) });
  }
}

document.addEventListener("click", (event) => {
  const control = event.target instanceof Element ? event.target.closest("a[href], button") : null;
  if (!(control instanceof HTMLElement)) return;
  if (control instanceof HTMLAnchorElement) follow(control, event);
  if (control.dataset.copy) void copy(control.dataset.copy);
  if (control.dataset.copyPost) void whileBusy(control, copyPost(control.dataset.copyPost));
  if (control.dataset.dialog) find(control.dataset.dialog, HTMLDialogElement).showModal();
  if ("close" in control.dataset) control.closest("dialog")?.close();
  if ("back" in control.dataset) history.back();
  if ("switchTheme" in control.dataset) switchTheme();
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || ![form, submitter].some((part) => part?.hasAttribute("data-download"))) return;
  event.preventDefault();
  const url = new URL(submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "", location.href);
  const fields = new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
  const posts = (submitter?.getAttribute("formmethod") ?? form.method).toLowerCase() === "post";
  if (!posts) url.search = fields.toString();
  void whileBusy(submitter ?? form, download(url, posts ? { method: "POST", body: fields } : {}));
});

let goingTo = false;
document.addEventListener("keydown", (event) => {
  // The window has no toolbar, so it needs the browser's own keys.
  if (inWindow() && event.altKey && event.key === "ArrowLeft") history.back();
  if (inWindow() && event.altKey && event.key === "ArrowRight") history.forward();
  if (inWindow() && event.key === "F5") location.reload();

  const typing = "input:not([type=checkbox], [type=radio], [type=file]), textarea, select, [contenteditable], dialog";
  if (event.ctrlKey || event.metaKey || event.altKey || (event.target instanceof Element && event.target.closest(typing))) return;
  const link = goingTo && document.querySelector(`nav a[data-key="${CSS.escape(event.key)}"]`);
  const search = document.querySelector("main input[type=search]");
  goingTo = event.key === "g" && !link;
  if (link instanceof HTMLElement) link.click();
  else if (event.key === "?") find("#shortcuts", HTMLDialogElement).showModal();
  else if (event.key === "/" && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
});
