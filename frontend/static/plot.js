// A chart of lines that each have their own times. uPlot keeps the axes, the
// cursor and the selection; its series would need one list of times for all.
import { number } from "./format.js";
import { element } from "./ui.js";

/**
 * @typedef {object} Line
 * @property {number[]} x seconds, ascending
 * @property {number[]} y NaN leaves a gap
 * @property {string} colour a CSS variable's name
 * @property {string} [label] puts the line in the readout
 * @property {number} [width]
 * @property {number} [alpha]
 * @property {number[]} [dash]
 * @property {boolean} [minor] may run off the top, unless it is alone
 * @property {boolean} [shaded] tints the area below it
 *
 * @typedef {object} PlotOptions
 * @property {string} title
 * @property {string} unit
 * @property {number} height in rem
 * @property {string} [cursorGroup] plots of one group share their cursor
 * @property {(range: [number, number] | null) => void} [onZoom] makes a drag select a stretch of time
 */

const mostInReadout = 3;

/** @type {Set<Plot>} */
const plots = new Set();
/** @type {Map<string, string>} */
const colours = new Map();

/**
 * Resolves a CSS variable for the canvas, which cannot do so itself.
 * @param {string} name
 */
function colour(name) {
  if (!colours.has(name)) {
    const probe = document.body.appendChild(element("span", ""));
    probe.style.color = `var(${name})`;
    colours.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return colours.get(name) ?? "";
}

function followTheme() {
  colours.clear();
  for (const plot of plots) plot.redraw();
}
document.addEventListener("assay:theme", followTheme);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", followTheme);

const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

/**
 * The variable that holds an arm's colour.
 * @param {number} index its place in the plan
 */
export function armColour(index) {
  return `--arm-${Math.max(index, 0) % 8}`;
}

/** @param {Line[]} lines @param {[number, number]} range */
function highest(lines, [from, to]) {
  let top = 0;
  for (const { x, y } of lines) {
    for (let i = 0; i < x.length; i++) {
      if (y[i] > top && x[i] >= from && x[i] <= to) top = y[i];
    }
  }
  return top;
}

export class Plot {
  /** @type {Line[]} */
  #lines = [];
  /** @type {[number, number]} */
  #range = [0, 1];
  #top = 1;
  #readout = element("span", "plot-readout");
  #options;
  #chart;
  #resizing;
  #scrolling;
  #inView = true;
  #stale = false;

  /** @param {HTMLElement} parent @param {PlotOptions} options */
  constructor(parent, options) {
    this.#options = options;
    const title = element("span", "", options.title, element("span", "muted", ` · ${options.unit}`));
    const frame = parent.appendChild(element("figure", "plot", element("figcaption", "plot-caption", title, this.#readout)));
    this.#chart = this.#build(frame);
    frame.addEventListener("dblclick", () => options.onZoom?.(null));
    // Fitting changes the frame's height, which an observer may not do itself.
    this.#resizing = new ResizeObserver(() => requestAnimationFrame(() => this.#fit(frame)));
    this.#resizing.observe(frame);
    this.#scrolling = new IntersectionObserver((changes) => {
      this.#inView = changes[changes.length - 1].isIntersecting;
      if (this.#stale) this.redraw();
    });
    this.#scrolling.observe(frame);
    plots.add(this);
  }

  /** @param {Line[]} lines @param {[number, number]} range the seconds to show */
  show(lines, range) {
    this.#lines = lines;
    this.#range = range;
    const top = highest(lines.filter(({ minor }) => !minor), range) || highest(lines, range);
    this.#top = uPlot.rangeNum(0, top || 1, 0.1, true)[1] ?? 1;
    this.redraw();
  }

  redraw() {
    this.#stale = !this.#inView;
    if (this.#inView) this.#chart.setData([this.#range, [0, this.#top]]);
  }

  destroy() {
    plots.delete(this);
    this.#resizing.disconnect();
    this.#scrolling.disconnect();
    this.#chart.destroy();
  }

  /** @param {HTMLElement} frame */
  #fit(frame) {
    if (!plots.has(this) || frame.clientWidth === this.#chart.width) return;
    // The type grows with the window, and uPlot fixes its own when it is made.
    this.#chart.destroy();
    this.#chart = this.#build(frame);
  }

  /** @param {HTMLElement} frame */
  #build(frame) {
    const { title, unit, height } = this.#options;
    const chart = new uPlot({ width: frame.clientWidth, height: height * rem(), ...this.#settings() }, [this.#range, [0, this.#top]], frame);
    chart.ctx.canvas.setAttribute("role", "img");
    chart.ctx.canvas.setAttribute("aria-label", `${title}, in ${unit}, against time`);
    return chart;
  }

  /** @returns {Omit<uPlot.Options, "width" | "height">} */
  #settings() {
    const { cursorGroup, onZoom } = this.#options;
    const axis = {
      font: `${Math.round(rem() * 0.8)}px ${getComputedStyle(document.body).fontFamily}`,
      stroke: () => colour("--muted"),
      grid: { stroke: () => colour("--border"), width: 1 },
      ticks: { show: false },
    };
    return {
      legend: { show: false },
      padding: [rem() * 0.6, rem() * 1.2, 0, 0],
      series: [{}, { paths: () => null, points: { show: false } }],
      scales: { x: { time: false, range: () => this.#range }, y: { range: () => [0, this.#top] } },
      axes: [
        { ...axis, size: rem() * 1.7, space: rem() * 5, values: (_, ticks) => ticks.map((tick) => `${tick} s`) },
        { ...axis, size: rem() * 3.4, space: rem() * 1.8, values: (_, ticks) => ticks.map(String) },
      ],
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: Boolean(onZoom), y: false, setScale: false },
        sync: cursorGroup ? { key: cursorGroup } : undefined,
      },
      hooks: {
        draw: [(chart) => this.#draw(chart)],
        setCursor: [(chart) => this.#describe(chart)],
        setSelect: [(chart) => this.#zoom(chart)],
      },
    };
  }

  /** @param {uPlot} chart */
  #draw(chart) {
    const { ctx, bbox } = chart;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top - 2, bbox.width, bbox.height + 4);
    ctx.clip();
    ctx.lineJoin = "bevel";
    for (const line of this.#lines) this.#drawLine(chart, line);
    ctx.restore();
    this.#describe(chart);
  }

  /** @param {uPlot} chart @param {Line} line */
  #drawLine({ ctx, bbox }, { x, y, colour: name, width = 1.5, alpha = 1, dash = [], shaded = false }) {
    const [from, to] = this.#range;
    /** @param {number} i */
    const left = (i) => bbox.left + ((x[i] - from) / (to - from)) * bbox.width;
    const floor = bbox.top + bbox.height;
    ctx.strokeStyle = ctx.fillStyle = colour(name);
    ctx.globalAlpha = alpha;
    ctx.lineWidth = width * uPlot.pxRatio;
    ctx.setLineDash(dash.map((length) => length * uPlot.pxRatio));
    ctx.beginPath();
    for (let i = 0; i < x.length; i++) {
      if (i > 0 && i < x.length - 1 && y[i - 1] === y[i] && y[i] === y[i + 1]) continue;
      // The canvas skips a point that is NaN.
      const top = floor - (y[i] / this.#top) * bbox.height;
      if (Number.isFinite(y[i - 1])) ctx.lineTo(left(i), top);
      else ctx.moveTo(left(i), top);
    }
    ctx.stroke();
    const first = y.findIndex(Number.isFinite);
    if (shaded && y.slice(first).every(Number.isFinite)) {
      ctx.lineTo(left(x.length - 1), floor);
      ctx.lineTo(left(first), floor);
      ctx.globalAlpha = 0.13;
      ctx.fill();
    }
  }

  /** @param {uPlot} chart */
  #describe(chart) {
    const left = chart.cursor.left ?? -1;
    const at = left < 0 ? NaN : chart.posToVal(left, "x");
    const parts = this.#lines
      .filter(({ x, label }) => label && x[0] <= at && at <= x[x.length - 1])
      .map(({ x, y, label }) => {
        const value = y[x.findLastIndex((time) => time <= at)];
        return `${label}: ${Number.isInteger(value) ? value : number(value)}`;
      });
    if (parts.length > mostInReadout) parts.splice(mostInReadout, Infinity, `${parts.length - mostInReadout} more`);
    const text = left < 0 ? "" : [...parts, `at ${at.toFixed(2)} s`].join(" · ");
    if (this.#readout.textContent !== text) this.#readout.textContent = text;
  }

  /** @param {uPlot} chart */
  #zoom(chart) {
    const { left, width } = chart.select;
    if (width < 4) return;
    this.#options.onZoom?.([chart.posToVal(left, "x"), chart.posToVal(left + width, "x")]);
    chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  }
}
