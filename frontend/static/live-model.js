// The running experiment, as far as updates have told of it. Nothing here draws.
import { Trace } from "./trace.js";

/**
 * @typedef {import("./trace.js").Curve} Curve
 * @typedef {object} LiveRun
 * @property {Omit<RunUpdate, "requests" | "samples" | "log">} state
 * @property {Trace} trace empty once a later run has taken its pane
 */

/** How much of the past the timeline shows, in seconds. */
export const windowSeconds = 60;
/** How many earlier requests stay behind the current one. */
export const keptCurves = 24;
const mostGhosts = 512;

export class LiveModel {
  /** @type {Progress[]} */
  queue = [];
  /** @type {RunUpdate[]} launches that had ended when this page first heard of the experiment */
  earlier = [];
  /** @type {Map<string, LiveRun>} */
  runs = new Map();
  /** @type {Map<number, LiveRun>} the latest run of each pane: a slot, or an arm in it while arms take turns by prompt */
  slots = new Map();
  /** @type {Map<string, Curve>} the control's latest answer to each prompt */
  ghosts = new Map();

  /** @returns {Progress | undefined} */
  get current() {
    return this.queue[0];
  }

  /**
   * @param {Update} update
   * @returns {boolean} whether this is a moment between requests
   */
  apply({ queue, runs = [], earlier = [] }) {
    if (queue?.[0]?.experiment !== this.current?.experiment) {
      for (const kept of [this.runs, this.slots, this.ghosts]) kept.clear();
      this.earlier = earlier;
    }
    this.queue = queue ?? [];
    const own = runs.filter(({ experiment }) => experiment === this.current?.experiment);
    for (const run of own) this.#applyRun(run);
    const oneEnded = own.some(({ requests }) => requests?.some(({ result }) => result));
    return oneEnded || this.resting;
  }

  /** The state of every launch that has begun, those before a resume too. */
  get launches() {
    return [...this.earlier.filter(({ id }) => !this.runs.has(id)), ...[...this.runs.values()].map(({ state }) => state)];
  }

  /** Whether an engine computes on the CPU that draws this page. */
  get sharesCPU() {
    return [...this.slots.values()].some(({ state }) => state.shares_cpu);
  }

  /** Whether no request is under way. */
  get resting() {
    return [...this.slots.values()].every(({ state, trace }) => state.phase === "done" || trace.open.length === 0);
  }

  /** @param {RunUpdate} update */
  #applyRun({ requests, samples, log, ...state }) {
    const run = this.runs.get(state.id) ?? this.#begin(state);
    run.state = { ...run.state, ...state };
    run.trace.add({ requests, samples, log });
    if (state.arm === this.current?.arms[0]) {
      for (const { seq } of requests ?? []) this.#keepGhost(run.trace.curves.get(seq));
    }
    run.trace.forgetBefore(run.trace.now - windowSeconds, keptCurves);
  }

  /** @param {LiveRun["state"]} state */
  #begin(state) {
    const run = { state, trace: new Trace() };
    const before = this.slots.get(state.pane);
    if (before) before.trace = new Trace();
    this.runs.set(state.id, run);
    this.slots.set(state.pane, run);
    return run;
  }

  /** @param {Curve | undefined} curve */
  #keepGhost(curve) {
    if (!curve?.result || curve.result.error || curve.request.phase !== "timed") return;
    this.ghosts.delete(curve.request.id);
    this.ghosts.set(curve.request.id, { ...curve, text: "" });
    const [oldest] = this.ghosts.keys();
    if (this.ghosts.size > mostGhosts) this.ghosts.delete(oldest);
  }
}
