// A run's tokens and telemetry, stacked on one time axis with one cursor.
import { Plot } from "./plot.js";
import { shape } from "./trace.js";
import { element } from "./ui.js";

/** @type {{key: Exclude<keyof Sample, "device">, title: string, unit: string, scale: number}[]} */
const readings = [
  { key: "power_w", title: "Power", unit: "W", scale: 1 },
  { key: "busy_pct", title: "Busy", unit: "%", scale: 1 },
  { key: "memory_used_bytes", title: "Memory in use", unit: "GiB", scale: 2 ** -30 },
  { key: "engine_memory_bytes", title: "The engine's own memory", unit: "GiB", scale: 2 ** -30 },
  { key: "temperature_c", title: "Temperature", unit: "°C", scale: 1 },
  { key: "clock_mhz", title: "Clock", unit: "MHz", scale: 1 },
];

// Colour belongs to arms, so devices differ by their dashes.
const strokes = [
  { name: "solid", dash: [] },
  { name: "dashed", dash: [6, 3] },
  { name: "dotted", dash: [2, 3] },
  { name: "dash-dot", dash: [8, 3, 2, 3] },
  { name: "long dashes", dash: [14, 4] },
];

/** @param {import("./trace.js").Curve[]} curves in the order of sending */
function overlap(curves) {
  return curves.slice(1).some(({ x }, i) => x[0] < (curves[i].x.at(-1) ?? 0));
}

let timelines = 0;

export class Timeline {
  /** @type {Map<string, Plot>} */
  #plots = new Map();
  #group = `timeline-${timelines++}`;
  #key = element("p", "hint");
  #frames;
  #onZoom;

  /** @param {HTMLElement} parent @param {import("./plot.js").PlotOptions["onZoom"]} [onZoom] */
  constructor(parent, onZoom) {
    this.#onZoom = onZoom;
    this.#frames = new Map(["tokens", ...readings.map(({ key }) => key)].map((key) => [key, element("div", "")]));
    for (const frame of this.#frames.values()) frame.hidden = true;
    parent.append(...this.#frames.values(), this.#key);
  }

  /**
   * @param {import("./trace.js").Trace} trace
   * @param {string} colour the arm's
   * @param {[number, number]} range
   */
  show(trace, colour, range) {
    const shaded = !overlap([...trace.curves.values()]);
    const curves = [...trace.curves.values()].map((curve) => {
      const { id, phase } = curve.request;
      const style = phase === "timed" ? { label: id, shaded } : { label: phase, alpha: 0.5, dash: [3, 3], minor: true };
      return { ...shape(curve), colour, ...style };
    });
    this.#plot("tokens", { title: "Through the launch", unit: "tokens", height: 11 }).show(curves, range);
    this.#showTelemetry(trace.samples, range);
  }

  destroy() {
    for (const plot of this.#plots.values()) plot.destroy();
  }

  /** @param {Sample[]} samples @param {[number, number]} range */
  #showTelemetry(samples, range) {
    const ids = [...new Set(samples.map(({ device }) => device))].sort();
    const devices = ids.map((id, i) => {
      const own = samples.filter(({ device }) => device === id);
      return { label: id, own, x: own.map((sample) => sample.at_ns / 1e9), stroke: strokes[i % strokes.length] };
    });
    const unread = [];
    for (const { key, title, unit, scale } of readings) {
      const lines = devices
        .filter(({ own }) => own.some((sample) => sample[key] != null))
        .map(({ label, own, x, stroke }) => {
          const y = own.map((sample) => (sample[key] ?? NaN) * scale);
          return { x, y, label, dash: stroke.dash, colour: "--accent", width: 1.25, shaded: ids.length === 1 };
        });
      if (lines.length > 0 || this.#plots.has(key)) this.#plot(key, { title, unit, height: 5.8 }).show(lines, range);
      else unread.push(title.toLowerCase());
    }
    const sentences = [
      `Telemetry: ${devices.map(({ label, stroke }) => (ids.length > 1 ? `${label} ${stroke.name}` : label)).join(", ")}.`,
      unread.length > 0 ? `No sensor for: ${unread.join(", ")}.` : "",
    ];
    const text = samples.length > 0 ? sentences.join(" ") : "No telemetry: it is off in the recipe, or the engine is on another host.";
    if (this.#key.textContent !== text) this.#key.textContent = text;
  }

  /** @param {string} key @param {{title: string, unit: string, height: number}} options */
  #plot(key, options) {
    const frame = this.#frames.get(key) ?? element("div", "");
    if (frame.hidden) frame.hidden = false;
    const plot = this.#plots.get(key) ?? new Plot(frame, { ...options, cursorGroup: this.#group, onZoom: this.#onZoom });
    this.#plots.set(key, plot);
    return plot;
  }
}
