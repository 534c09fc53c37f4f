// One slot of the live view: the run on its devices, with charts, text, gates and log.
import { number } from "./format.js";
import { keptCurves, windowSeconds } from "./live-model.js";
import { armClass, badge, change, deviceName, limitChip, refill, setTail, setText } from "./live-parts.js";
import { Turns } from "./live-turns.js";
import { armColour, Plot } from "./plot.js";
import { Timeline } from "./timeline.js";
import { shape } from "./trace.js";
import { element, find } from "./ui.js";

/**
 * @typedef {import("./live-model.js").LiveModel} LiveModel
 * @typedef {import("./live-model.js").LiveRun} LiveRun
 * @typedef {import("./trace.js").Curve} Curve
 */

/** @type {Record<string, string>} */
const phases = {
  loading: "Loading the model",
  warmup: "Warming up",
  filling: "Filling the context",
  waiting: "Waiting for its turn",
  canary: "Checking known answers",
  stopping: "Stopping the engine",
  done: "Done",
};

// eslint-disable-next-line no-control-regex
const colourCodes = /\x1b\[[0-?]*[@-~]/g;

// Tokens change with every update. The log and the timeline's many charts need not.
const timelineEveryMs = 900;

/**
 * Rounds up in steps of a quarter, so that the axis holds still while a curve grows.
 * @param {number} seconds
 */
const axisEnd = (seconds) => 1.25 ** Math.ceil(Math.log(Math.max(seconds, 0.2)) / Math.log(1.25));

export class Lane {
  #root;
  #race;
  #turns;
  #timeline;
  #timelineDrawn = -Infinity;

  /** @param {HTMLElement} parent */
  constructor(parent) {
    const template = find("#lane-template", HTMLTemplateElement).content;
    this.#root = parent.appendChild(find("section", HTMLElement, document.importNode(template, true)));
    this.#race = new Plot(this.#part("race"), { title: "Since the request was sent", unit: "tokens", height: 17 });
    this.#turns = new Turns(this.#part("timeline"));
    this.#timeline = new Timeline(this.#part("timeline"));
  }

  /** @param {LiveRun} run @param {LiveModel} model @param {boolean} whole draw even what can wait */
  show(run, model, whole) {
    const { state, trace } = run;
    const arm = model.current?.arms.indexOf(state.arm) ?? 0;
    const curves = [...trace.curves.values()];
    // The oldest open request keeps the text from jumping between concurrent ones.
    const featured = trace.open.find(({ y }) => y.length > 1) ?? curves.findLast(({ y }) => y.length > 1);
    this.#showHeading(state, arm);
    this.#showFigures(run, curves);
    this.#showChecks(state);
    this.#showRace(curves, featured, arm, featured && model.ghosts.get(featured.request.id));
    this.#turns.show(curves);
    this.#showText(featured);
    if (whole || performance.now() - this.#timelineDrawn > timelineEveryMs) {
      this.#timelineDrawn = performance.now();
      setTail(this.#part("log"), trace.log.replace(colourCodes, "") || "The engine has written nothing.");
      const end = Math.max(trace.now, 15);
      this.#timeline.show(trace, armColour(arm), [Math.max(0, end - windowSeconds), end]);
    }
  }

  destroy() {
    this.#race.destroy();
    this.#timeline.destroy();
    this.#root.remove();
  }

  /** @param {string} name */
  #part(name) {
    return find(`[data-part=${name}]`, HTMLElement, this.#root);
  }

  /** @param {LiveRun["state"]} state @param {number} arm */
  #showHeading({ arm: name, wave, devices, status, phase, requests_done: done, planned, error }, arm) {
    change(this.#root, { className: `card lane ${armClass(arm)}` });
    setText(this.#part("arm"), name);
    setText(this.#part("where"), [`Wave ${wave}`, ...(devices ?? []).map(deviceName)].join(" · "));
    setText(this.#part("phase"), phases[phase] ?? (planned > 0 ? `${done} of ${planned} requests done` : `${done} requests done`));
    refill(this.#part("status"), status, () => [badge(status)]);
    change(this.#part("failure"), { hidden: !error });
    setText(this.#part("error"), error ?? "");
  }

  /** @param {LiveRun} run @param {Curve[]} curves */
  #showFigures({ trace }, curves) {
    const last = curves.findLast(({ request, result }) => result && request.phase === "timed");
    const instead = last ? (last.result?.error ? "failed" : "unknown") : "not yet";
    const open = trace.open.length;
    this.#showFigure(this.#part("rate"), trace.rate, open > 0 ? "waiting" : "idle");
    for (const figure of this.#root.querySelectorAll("[data-metric]")) {
      this.#showFigure(figure, last?.figures?.[figure.getAttribute("data-metric") ?? ""], instead);
    }
    setText(this.#part("streams"), open > 1 ? `Rate now, ${open} streams together` : "Rate now");
  }

  /** @param {Element} figure @param {number | null | undefined} value @param {string} instead */
  #showFigure(figure, value, instead) {
    figure.classList.toggle("unknown", value == null);
    setText(find("span", HTMLElement, figure), value == null ? instead : number(value));
  }

  /** @param {LiveRun["state"]} state */
  #showChecks({ status, gates = [], limits: all = [] }) {
    // The lane's own chip says that a running run is provisional.
    const limits = all.filter(({ code }) => status !== "running" || code !== "incomplete");
    const codes = [...new Set(limits.map(({ code }) => code))];
    refill(this.#part("chips"), codes, () => codes.map(limitChip));
    refill(this.#part("limits"), limits, () => limits.flatMap(({ code, text }) => [element("dt", "", limitChip(code)), element("dd", "", text)]));
    refill(this.#part("gates"), gates, () =>
      gates.map(({ name, result, reason }) => element("li", "", element("strong", "", name), badge(result), element("span", "hint", reason))),
    );
  }

  /** @param {Curve[]} curves @param {Curve | undefined} featured @param {number} arm @param {Curve | undefined} ghost */
  #showRace(curves, featured, arm, ghost) {
    const colour = armColour(arm);
    const others = curves.filter((curve) => curve !== featured && curve.request.phase === "timed").slice(-keptCurves);
    /** @type {import("./plot.js").Line[]} */
    const lines = others.map((curve) => ({ ...shape(curve, curve.x[0]), colour, alpha: curve.result ? 0.28 : 0.6, width: 1 }));
    const haunted = ghost !== undefined && ghost.request !== featured?.request;
    if (haunted) lines.push({ ...shape(ghost, ghost.x[0]), colour: armColour(0), dash: [6, 4], width: 2, label: "control" });
    if (featured) lines.push({ ...shape(featured, featured.x[0]), colour, width: 2.75, shaded: true, label: featured.request.id });
    change(this.#part("ghost"), { hidden: !haunted });
    this.#race.show(lines, [0, axisEnd(Math.max(0, ...lines.map(({ x }) => x[x.length - 1])))]);
  }

  /** @param {Curve | undefined} curve */
  #showText(curve) {
    const { id, workload, held_out: heldOut, phase } = curve?.request ?? {};
    const about = phase === "timed" ? [id, workload, heldOut && "held out"] : [phase];
    setText(this.#part("prompt"), about.filter(Boolean).join(" · "));
    setTail(this.#part("text"), [curve?.text, curve?.result?.error].filter(Boolean).join("\n\n") || "No text yet.");
  }
}
