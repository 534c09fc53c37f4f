// What the pages' scripts share: finding and making elements, messages, questions and files.

/**
 * Finds an element that the page's template guarantees.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function find(selector, type, root = document) {
  const found = root.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`no ${type.name} matches ${selector}`);
  return found;
}

/**
 * Makes an element. Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const noticeMs = 6000;

/**
 * Shows a message in the corner. An error stays until it is dismissed, or the user acts again.
 * @param {string} text
 * @param {"info" | "bad"} [tone]
 */
export function toast(text, tone = "info") {
  const toasts = find("#toasts", HTMLElement);
  for (const shown of [...toasts.children]) {
    if (shown.firstChild?.textContent === text) shown.remove();
  }
  const dismiss = element("button", "quiet small", "Dismiss");
  const message = element("div", `toast ${tone}`, element("p", "", text), dismiss);
  dismiss.addEventListener("click", () => message.remove());
  toasts.append(message);
  if (tone === "info") setTimeout(() => message.remove(), noticeMs);
}

/** Takes errors away, or only the one with this text. @param {string} [text] */
export function clearErrors(text) {
  for (const shown of document.querySelectorAll(".toast.bad")) {
    if (!text || shown.firstChild?.textContent === text) shown.remove();
  }
}

/**
 * Asks a question that Escape answers with no.
 * @param {string} question
 * @param {string} [action] the label of the button that agrees
 * @returns {Promise<boolean>}
 */
export function ask(question, action = "Continue") {
  const dialog = find("#question", HTMLDialogElement);
  find("p", HTMLElement, dialog).textContent = question;
  find("[value=yes]", HTMLElement, dialog).textContent = action;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export const noticeHeader = "Assay-Notice";
export const unreachable = "Assay is not answering. If it was stopped, start it again and open the address that it prints.";

/**
 * Like fetch, but it shows the server's notice or error, and gives null after an error.
 * @param {string | URL} url
 * @param {RequestInit} [init]
 */
export async function request(url, init) {
  const response = await fetch(url, init).catch(() => null);
  if (!response?.ok) {
    toast(response ? await response.text() : unreachable, "bad");
    return null;
  }
  const notice = response.headers.get(noticeHeader);
  if (notice) toast(decodeURIComponent(notice));
  return response;
}

/**
 * Gets a file that the server delivers. In the window the server saves it
 * through the native dialog, and sends no file.
 * @param {string | URL} url
 * @param {RequestInit} [init]
 */
export async function download(url, init) {
  const response = await request(url, init);
  const name = response?.headers.get("Assay-File");
  if (response && name) offer(decodeURIComponent(name), await response.blob());
}

/**
 * Saves a file that the page made itself.
 * @param {string} name
 * @param {Blob} blob
 */
export async function saveBlob(name, blob) {
  if (!inWindow()) return offer(name, blob);
  // WebKitGTK can crash on sending a Blob; bytes are safe.
  await request(`/save?${new URLSearchParams({ name })}`, { method: "POST", body: await blob.arrayBuffer() });
}

/** Reports whether the page is in Assay's own window, not in a browser. */
export function inWindow() {
  return document.documentElement.hasAttribute("data-desktop");
}

/** @param {string} name @param {Blob} blob */
function offer(name, blob) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
