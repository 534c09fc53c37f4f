// Copies a result's short post.
import { element, request, toast } from "./ui.js";

/** @param {string} url */
export async function copyPost(url) {
  const answer = request(url).then((response) => response?.text());
  // WebKit lets a page write only during the click, so it is handed the promise of the text.
  const blob = answer.then((text) => (text ? new Blob([text], { type: "text/plain" }) : Promise.reject(new Error("no post"))));
  blob.catch(() => {}); // request has already said why
  try {
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    toast("Copied a short post in Markdown.");
  } catch {
    const text = await answer;
    if (text) showForCopying(text);
  }
}

/** For a browser that keeps its clipboard to itself, as all do over plain HTTP to another host. @param {string} text */
function showForCopying(text) {
  const field = Object.assign(element("textarea", "mono"), { value: text, readOnly: true, rows: 15, ariaLabel: "The short post" });
  const close = element("button", "", "Close");
  const dialog = element("dialog", "short-post", element("p", "", "Press Ctrl+C to copy it."), field, element("footer", "", close));
  close.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  field.select();
}
