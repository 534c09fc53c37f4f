// The turns of the conversation that a run answered last, with the wait for each.
import { number } from "./format.js";
import { change, refill, setText } from "./live-parts.js";
import { element } from "./ui.js";

/**
 * @typedef {object} TurnFields what a request's result has besides, in a conversation
 * @property {string} [conversation]
 * @property {number} [turn]
 * @property {number | null} [prompt_tokens]
 * @property {number | null} [cached_tokens]
 * @property {number | null} [lost_tokens]
 * @property {string | null} [cause]
 *
 * @typedef {NonNullable<RequestUpdate["result"]> & TurnFields} Turn
 */

const mostRows = 6;
const columns = ["Context", "Cached", "Read again", "Wait, ms"];

/** @param {number | null | undefined} tokens */
const count = (tokens) => tokens?.toLocaleString("en") ?? "unknown";

/** @param {Turn} turn */
function row(turn) {
  const wait = turn.ttft_ms == null ? "unknown" : number(turn.ttft_ms);
  const figures = [count(turn.prompt_tokens), count(turn.cached_tokens), count(turn.lost_tokens), turn.error ? "failed" : wait];
  const name = element("th", "", `${turn.turn}${turn.cause ? `, cause: ${turn.cause}` : ""}`);
  return element("tr", "", name, ...figures.map((text) => element("td", "num", text)));
}

export class Turns {
  #caption = element("caption", "small");
  #rows = element("tbody", "");
  #root;

  /** @param {HTMLElement} next the table goes before it */
  constructor(next) {
    const head = element("tr", "", element("th", "", "Turn"), ...columns.map((title) => element("th", "num", title)));
    this.#root = element("table", "small", this.#caption, element("thead", "", head), this.#rows);
    this.#root.hidden = true;
    next.before(this.#root);
  }

  /** @param {import("./trace.js").Curve[]} curves */
  show(curves) {
    /** @type {Turn[]} */
    const results = curves.flatMap(({ result }) => (result ? [result] : []));
    const latest = results.findLast(({ conversation }) => conversation)?.conversation;
    change(this.#root, { hidden: !latest });
    if (!latest) return;
    const turns = results.filter(({ conversation }) => conversation === latest);
    // Old curves are forgotten, and a sum without them would be too small.
    const whole = turns.every(({ turn, ttft_ms: wait }, i) => turn === i + 1 && wait != null);
    const waited = turns.reduce((sum, { ttft_ms: wait }) => sum + (wait ?? 0), 0);
    setText(this.#caption, `Conversation ${latest}${whole ? `: ${number(waited)} ms of waiting so far` : ""}`);
    const shown = turns.slice(-mostRows);
    refill(this.#rows, shown, () => shown.map(row));
  }
}
