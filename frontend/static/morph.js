// Redraws part of a page in place, so that focus, caret and scroll survive.

/** Attributes that the page, not the server, has the last word on. */
const pageOwned = ["open", "aria-expanded", "aria-activedescendant", "aria-busy"];

/**
 * Makes an element look like markup from the server. The children of one marked
 * data-keep stay, and so does the text of a focused field or one marked data-own or data-adds.
 * @param {Element} current
 * @param {string} markup
 */
export function morph(current, markup) {
  const wanted = new DOMParser().parseFromString(markup, "text/html").body.firstElementChild;
  const focused = document.activeElement;
  if (wanted) update(current, wanted);
  if (focused?.id && !focused.isConnected) refocus(focused);
}

/** Gives the focus to the control that took the place of a focused one. @param {Element} gone */
function refocus(gone) {
  const heir = document.getElementById(gone.id);
  heir?.closest("details")?.setAttribute("open", "");
  heir?.focus();
  if (gone instanceof HTMLInputElement && heir instanceof HTMLInputElement && gone.type === "text") {
    heir.value = gone.value;
    heir.setSelectionRange(gone.selectionStart, gone.selectionEnd);
  }
}

/** @param {Node} current @param {Node} wanted */
function update(current, wanted) {
  if (!(current instanceof Element && wanted instanceof Element)) {
    if (current.nodeValue !== wanted.nodeValue) current.nodeValue = wanted.nodeValue;
    return;
  }
  const typed = current instanceof HTMLInputElement && current.type === "text" ? current.value : null;
  updateAttributes(current, wanted);
  const choice = wanted instanceof HTMLSelectElement ? wanted.value : "";
  if (!wanted.hasAttribute("data-keep")) updateChildren(current, wanted);
  if (current instanceof HTMLSelectElement) current.value = choice;
  if (current instanceof HTMLTextAreaElement && !current.matches(":focus")) current.value = current.defaultValue;
  if (current instanceof HTMLInputElement) {
    current.checked = wanted.hasAttribute("checked");
    const value = current.matches(":focus, [data-own], [data-adds]") ? typed : wanted.getAttribute("value");
    if (typed !== null && current.value !== value) current.value = value ?? "";
  }
}

/** @param {Element} current @param {Element} wanted */
function updateAttributes(current, wanted) {
  for (const name of current.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !pageOwned.includes(name)) current.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    const settled = pageOwned.includes(name) && current.hasAttribute(name);
    if (!settled && current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
}

/** @param {Node | null} node */
const idOf = (node) => (node instanceof Element ? node.id : "");

/** A node with an ID is looked for further on; any other must be next. @param {Element} current @param {Element} wanted */
function updateChildren(current, wanted) {
  let next = current.firstChild;
  /** @param {Node | null} kept */
  const removeUpTo = (kept) => {
    while (next && next !== kept) {
      const stale = next;
      next = next.nextSibling;
      stale.remove();
    }
  };
  for (const child of [...wanted.childNodes]) {
    let match = next;
    while (match && idOf(child) && idOf(match) !== idOf(child)) match = match.nextSibling;
    if (match?.nodeName === child.nodeName && idOf(match) === idOf(child)) {
      removeUpTo(match);
      next = match.nextSibling;
      update(match, child);
    } else {
      current.insertBefore(child, next);
    }
  }
  removeUpTo(null);
}
