// What a page knows of one run: token curves and telemetry, in seconds on the run's clock.

/**
 * @typedef {object} Curve
 * @property {RequestUpdate} request its first update, without the points
 * @property {number[]} x from the moment it was sent
 * @property {number[]} y tokens so far
 * @property {string} text
 * @property {RequestUpdate["result"]} result
 * @property {RequestUpdate["figures"]} [figures]
 */

const mostPoints = 2048;
const mostCurves = 600;
const mostTextChars = 8000;
const mostLogChars = 12_000;

export class Trace {
  /** @type {Map<number, Curve>} by sequence number */
  curves = new Map();
  /** @type {Sample[]} */
  samples = [];
  log = "";
  /** The time of the latest event. */
  now = 0;

  /** @param {Pick<RunUpdate, "requests" | "samples" | "log">} update */
  add({ requests, samples, log }) {
    for (const request of requests ?? []) this.#extend(request);
    for (const sample of samples ?? []) {
      this.samples.push(sample);
      this.now = Math.max(this.now, sample.at_ns / 1e9);
    }
    if (log) this.log = (this.log + log).slice(-mostLogChars);
  }

  /**
   * Drops what ended before a time, so that a soak of any length takes the same memory.
   * @param {number} seconds
   * @param {number} keptCurves how many of the latest curves stay whatever their age
   */
  forgetBefore(seconds, keptCurves) {
    this.samples.splice(0, Math.max(0, this.samples.findIndex((sample) => sample.at_ns / 1e9 >= seconds)));
    for (const [seq, { x, result }] of this.curves) {
      if (this.curves.size <= keptCurves) break;
      if (result && (x[x.length - 1] < seconds || this.curves.size > mostCurves)) this.curves.delete(seq);
    }
  }

  /** The requests that have not ended. */
  get open() {
    return [...this.curves.values()].filter((curve) => !curve.result);
  }

  /** Tokens a second over the last second, summed over the open requests; null before their second chunk. */
  get rate() {
    const rates = this.open.flatMap(({ x, y }) => {
      const last = x.length - 1;
      // Point 0 is the sending and point 1 the first chunk: prefill lies between them.
      const first = Math.max(1, x.findLastIndex((time) => time <= x[last] - 1));
      if (!(x[last] > x[first])) return [];
      const end = this.now - x[last] > 1 ? this.now : x[last]; // a stall pulls the rate down
      return [(y[last] - y[first]) / (end - x[first])];
    });
    return rates.length > 0 ? rates.reduce((sum, rate) => sum + rate) : null;
  }

  /** @param {RequestUpdate} update */
  #extend({ at_ms: times = [], tokens = [], text = "", result, figures, ...request }) {
    /** @type {Curve} */
    const curve = this.curves.get(request.seq) ?? { request, x: [0], y: [0], text: "", result };
    this.curves.set(request.seq, curve);
    curve.x[0] = request.sent_ms / 1000;
    times.forEach((time, i) => {
      curve.x.push(time / 1000);
      curve.y.push(tokens[i]);
    });
    while (curve.x.length > mostPoints) [curve.x, curve.y] = [halve(curve.x), halve(curve.y)];
    curve.text = (curve.text + text).slice(-mostTextChars);
    curve.result ??= result;
    curve.figures ??= figures;
    this.now = Math.max(this.now, curve.x[curve.x.length - 1]);
  }
}

/** @param {number[]} points */
function halve(points) {
  return points.filter((_, i) => i % 2 === 1 || i === 0 || i === points.length - 1);
}

/**
 * A curve's points, flat until the first token arrives.
 * @param {Curve} curve
 * @param {number} [shift] seconds to subtract
 */
export function shape({ x, y }, shift = 0) {
  const times = x.length > 1 ? [x[0], x[1], ...x.slice(1)] : x;
  return { x: times.map((time) => time - shift), y: x.length > 1 ? [0, ...y] : y };
}
