// The live view. It has no timer: it draws when an update arrives, and while
// hidden it holds no connection. Each connection begins with the whole state.
import { Lane } from "./live-lane.js";
import { LiveModel } from "./live-model.js";
import { change } from "./live-parts.js";
import { showProgress } from "./live-progress.js";
import { find, request } from "./ui.js";

const page = find("#live", HTMLElement);
const quiet = find("#quiet", HTMLInputElement);
const quietReason = find("#quiet-reason", HTMLElement);
const offline = find("#offline", HTMLElement);

let model = new LiveModel();
/** The experiment whose end leads on to its results. */
let followed = page.dataset.experiment;
/** @type {Map<number, Lane>} */
const lanes = new Map();
/** @type {AbortController | undefined} */
let connection;
let failures = 0;
let frame = 0;
/** Until the user says otherwise, the page goes quiet by itself while it would slow the engine. */
let quietByItself = true;

function connect() {
  connection?.abort();
  if (document.hidden) return;
  const { signal } = (connection = new AbortController());
  const socket = new WebSocket(`ws://${location.host}/live/updates`);
  let fresh = true;
  signal.addEventListener("abort", () => socket.close());
  socket.addEventListener("message", ({ data }) => {
    if (fresh) model = new LiveModel();
    receive(JSON.parse(data), fresh);
    fresh = false;
  }, { signal });
  socket.addEventListener("close", () => {
    offline.hidden = false;
    const retry = setTimeout(connect, Math.min(250 * 2 ** failures++, 10_000));
    signal.addEventListener("abort", () => clearTimeout(retry));
  }, { signal });
}

/** @param {Update} update @param {boolean} fresh */
function receive(update, fresh) {
  const order = () => model.queue.map(({ experiment }) => experiment).join();
  const orderBefore = order();
  const betweenRequests = model.apply(update);
  if (followed && !model.queue.some(({ experiment }) => experiment === followed)) {
    // Someone who only came to watch stays for the next experiment.
    if (page.dataset.experiment || !model.current) return leave(followed);
    followed = undefined;
  }
  followed ||= model.current?.experiment;
  if (fresh) {
    failures = 0;
    offline.hidden = true;
  }
  if (quietByItself && model.sharesCPU && !quiet.checked) {
    quiet.checked = true;
    quietReason.hidden = false;
  }
  if (fresh || betweenRequests || order() !== orderBefore || !quiet.checked) {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => draw(fresh || quiet.checked || model.resting));
  }
}

/** @param {string} experiment */
function leave(experiment) {
  connection?.abort();
  location.replace(page.dataset.then || `/experiments/${encodeURIComponent(experiment)}`);
}

/** @param {boolean} whole */
function draw(whole) {
  const progress = model.current;
  change(find("#connecting", HTMLElement), { hidden: true });
  change(find("#idle", HTMLElement), { hidden: Boolean(progress) });
  for (const selector of ["#running", "#cancel", ".nav-busy"]) change(find(selector, HTMLElement), { hidden: !progress });
  if (progress) showProgress(progress, model, followed);
  if ([...lanes.keys()].sort().join() !== [...model.slots.keys()].sort().join()) layOutLanes();
  for (const [slot, run] of model.slots) lanes.get(slot)?.show(run, model, whole);
}

function layOutLanes() {
  for (const lane of lanes.values()) lane.destroy();
  lanes.clear();
  for (const slot of [...model.slots.keys()].sort((a, b) => a - b)) lanes.set(slot, new Lane(find("#lanes", HTMLElement)));
}

document.addEventListener("click", async ({ target }) => {
  const button = target instanceof Element ? target.closest("[data-cancel], [data-next]") : null;
  if (!(button instanceof HTMLButtonElement)) return;
  button.disabled = true;
  const { cancel, next } = button.dataset;
  await request(next ? "/live/next" : "/live/cancel", { method: "POST", body: new URLSearchParams({ experiment: next ?? cancel ?? "" }) });
  button.disabled = false;
});
quiet.addEventListener("change", () => {
  quietByItself = false;
  quietReason.hidden = true;
  draw(true);
  void request("/settings/quiet", { method: "POST", body: new URLSearchParams({ value: quiet.checked ? "on" : "" }) });
});
document.addEventListener("visibilitychange", connect);
connect();
