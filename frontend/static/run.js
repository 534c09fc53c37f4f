// The run page's timeline: a drag zooms, and a double click shows all again.
import { armColour } from "./plot.js";
import { Timeline } from "./timeline.js";
import { Trace } from "./trace.js";
import { find } from "./ui.js";

const frame = document.getElementById("timeline");
if (frame) {
  const trace = new Trace();
  trace.add(JSON.parse(find("#events", HTMLScriptElement).text));
  const reset = find("#whole-run", HTMLButtonElement);

  /** @param {[number, number] | null} range */
  const show = (range) => {
    timeline.show(trace, armColour(Number(frame.dataset.arm)), range ?? [0, trace.now || 1]);
    reset.disabled = !range;
  };
  const timeline = new Timeline(frame, show);
  reset.addEventListener("click", () => show(null));
  await document.fonts.ready;
  show(null);
}
