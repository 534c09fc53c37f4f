// The head of the live view: how far the experiment is, its waves, and the queue behind it.
import { bytes, roughly } from "./format.js";
import { showLooks } from "./live-looks.js";
import { armClass, change, refill, setText } from "./live-parts.js";
import { element, find } from "./ui.js";

const mostWavesShown = 24;

/** @param {string} id */
const part = (id) => find(`#${id}`, HTMLElement);

/**
 * @param {Progress} progress of the running experiment
 * @param {import("./live-model.js").LiveModel} model
 * @param {string | undefined} followed the experiment that the page is about, which may still be waiting
 */
export function showProgress(progress, model, followed) {
  const { lane, activity, wave, waves, launches, launches_done: done, fraction, seconds_left: left } = progress;
  showPlace(model.queue, Math.max(0, model.queue.findIndex(({ experiment }) => experiment === followed)));
  setText(part("activity"), activity);
  const atMost = progress.looks_at ? "at most " : "";
  setText(part("counts"), `${lane} · wave ${Math.max(wave, 1)} of ${atMost}${waves} · ${done} of ${launches} launches done`);
  setText(part("time-left"), `${Math.floor(fraction * 100)}% · ${left == null ? "time left not known" : `${atMost || "about "}${roughly(left)} left`}`);
  change(find("#fraction", HTMLProgressElement), { value: Math.round(fraction * 200) / 200 });
  showTransfer(progress);
  showWaves(progress, model.launches);
  showLooks(progress);
  showQueue(model.queue.slice(1));
}

/** The title and Cancel belong to the page's own experiment. @param {Progress[]} queue @param {number} place */
function showPlace(queue, place) {
  setText(find("h1", HTMLElement), queue[place].name);
  part("cancel").dataset.cancel = queue[place].experiment;
  change(part("queued"), { hidden: place === 0 });
  setText(part("ahead"), place === 1 ? "It runs next." : `${place} experiments are ahead of it.`);
  setText(part("running-name"), queue[0].name);
}

/** @param {Progress} progress */
function showTransfer({ bytes_done: done = 0, bytes_total: total = 0 }) {
  change(part("transfer"), { hidden: total <= 0 });
  if (total <= 0) return;
  find("#transfer progress", HTMLProgressElement).value = done / total;
  setText(part("transferred"), `${bytes(done)} of ${bytes(total)}`);
}

/** @param {Progress} progress @param {import("./live-model.js").LiveRun["state"][]} states */
function showWaves({ arms, wave, waves, launches }, states) {
  refill(part("arms"), arms, () => arms.map((name, i) => element("span", `arm ${armClass(i)}`, name)));
  const runs = states.map(({ id, arm, wave, status }) => ({ id, arm, wave, status }));
  const first = Math.max(1, Math.min(wave - mostWavesShown / 2, waves - mostWavesShown + 1));
  refill(part("waves"), [runs, first, waves, launches], () =>
    Array.from({ length: Math.min(waves, mostWavesShown) }, (_, i) => {
      const begun = runs.filter((run) => run.wave === first + i).map((run) => launchMark(run, arms));
      const due = Array.from({ length: Math.max(0, launches / waves - begun.length) }, () => element("span", "launch"));
      return element("li", "", element("span", "hint", `Wave ${first + i}`), element("span", "launches", ...begun, ...due));
    }),
  );
}

/** @param {{id: string, arm: string, status: string}} run @param {string[]} arms */
function launchMark({ id, arm, status }, arms) {
  const mark = element("a", `launch ${armClass(arms.indexOf(arm))}`);
  mark.dataset.status = status;
  return Object.assign(mark, { href: `/runs/${encodeURIComponent(id)}`, title: `${arm}: ${status}` });
}

/** @param {Progress[]} waiting */
function showQueue(waiting) {
  change(part("queue"), { hidden: waiting.length === 0 });
  refill(find("#queue ol", HTMLElement), waiting, () =>
    waiting.map(({ experiment, name, launches }, place) => {
      const next = Object.assign(element("button", "small", "Run next"), { hidden: place === 0 });
      const remove = element("button", "small", "Remove");
      next.dataset.next = remove.dataset.cancel = experiment;
      const what = element("span", "wrap", name, element("span", "muted", ` · ${launches} ${launches === 1 ? "launch" : "launches"}`));
      return element("li", "row spread", what, element("span", "row", next, remove));
    }),
  );
}
