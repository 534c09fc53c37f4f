// Sends files that are chosen, or dropped anywhere on the window. A page with
// an input[data-upload] takes them itself; on any other, they are imported.
import { element, inWindow, request, toast } from "./ui.js";

/** The server's limit, checked here so that a model dropped by mistake is never read. */
const maxBytes = 512 * 2 ** 20;

/** @typedef {{files: File[], paths: string[]}} Batch */

/** @type {Batch} */
let latest = { files: [], paths: [] };

/** Gives the element that shows the server's answer: the page's own, or one in a dialog. */
function answerPlace() {
  const own = document.querySelector("main #uploaded");
  if (own) return own;
  document.querySelector("#dropped")?.remove();
  const place = element("div", "stack");
  const close = element("button", "", "Close");
  close.dataset.close = "";
  const dialog = element("dialog", "", element("div", "stack", place, element("footer", "", close)));
  dialog.id = "dropped";
  dialog.setAttribute("aria-label", "Import");
  dialog.style.width = "min(52rem, 92vw)";
  dialog.style.maxWidth = "none";
  dialog.addEventListener("close", () => location.pathname === "/history" && location.reload());
  document.body.append(dialog);
  dialog.showModal();
  return place;
}

/** Joins the files' bytes, because WebKitGTK can crash on sending a Blob. @param {File[]} files */
async function joined(files) {
  const bytes = new Uint8Array(files.reduce((sum, file) => sum + file.size, 0));
  let offset = 0;
  for (const file of files) {
    bytes.set(new Uint8Array(await file.arrayBuffer()), offset);
    offset += file.size;
  }
  return bytes;
}

/** @param {string} address @param {Batch} batch */
async function send(address, batch) {
  if (batch.files.length + batch.paths.length === 0) return;
  if (batch.files.reduce((sum, file) => sum + file.size, 0) > maxBytes) {
    return toast("That is more than the 512 MiB that Assay takes at once. Check that these are result files or bundles.", "bad");
  }
  const body = await joined(batch.files).catch(() => null);
  if (!body) return toast("That cannot be read. Choose files, not folders.", "bad");
  latest = batch;
  const query = new URLSearchParams([
    ...batch.files.flatMap((file) => [["name", file.name], ["size", String(file.size)]]),
    ...batch.paths.map((path) => ["path", path]),
  ]);
  const place = answerPlace();
  place.replaceChildren(element("p", "muted", "Reading…"));
  const response = await request(`${address}?${query}`, { method: "POST", body });
  if (!response) {
    place.replaceChildren();
    return place.closest("dialog")?.remove();
  }
  const next = response.headers.get("HX-Redirect");
  if (next) return location.assign(next);
  htmx.swap(place, await response.text(), { swapStyle: "innerHTML", swapDelay: 0, settleDelay: 0 });
  place.scrollIntoView({ block: "nearest" });
}

/** The window's webview may name dropped files without handing them over. @param {DataTransfer} transfer */
function droppedPaths(transfer) {
  if (transfer.files.length > 0 || !inWindow()) return [];
  const text = `${transfer.getData("text/uri-list")}\n${transfer.getData("text/html")}`;
  const addresses = new Set(text.match(/file:\/\/[^\s"<>]+/g));
  return [...addresses].map((address) => decodeURIComponent(new URL(address).pathname));
}

/** @param {DragEvent} event */
function carriesFiles(event) {
  const types = event.dataTransfer?.types ?? [];
  return types.includes("Files") || (inWindow() && types.includes("text/uri-list"));
}

/** @param {boolean} shown */
function outlineWindow(shown) {
  document.documentElement.style.outline = shown ? "3px solid var(--accent)" : "";
  document.documentElement.style.outlineOffset = "-3px";
}

document.addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  outlineWindow(true);
});
document.addEventListener("dragleave", () => outlineWindow(false));
document.addEventListener("drop", (event) => {
  outlineWindow(false);
  if (!event.dataTransfer || !carriesFiles(event)) return;
  event.preventDefault();
  const address = document.querySelector("input[data-upload]")?.getAttribute("data-upload") ?? "/import";
  const batch = { files: [...event.dataTransfer.files], paths: droppedPaths(event.dataTransfer) };
  const hasPost = [...batch.files.map((file) => file.name), ...batch.paths].some((name) => /\.(md|markdown)$/i.test(name));
  void send(address.startsWith("/report") && !hasPost ? "/import" : address, batch);
});

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement) || !target.dataset.upload) return;
  void send(target.dataset.upload, { files: [...(target.files ?? [])], paths: [] });
  target.value = ""; // so that the same file can be chosen again
});

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.dataset.uploadAgain) void send(target.dataset.uploadAgain, latest);
});
