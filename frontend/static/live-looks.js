// The headline's interval at each planned look, on one scale, so that it is seen to narrow.
import { badge, change, refill, setText } from "./live-parts.js";
import { element, find } from "./ui.js";

/** @param {number | null} pct */
const signed = (pct) => (pct == null ? "unknown" : `${pct > 0 ? "+" : ""}${pct.toFixed(1)}%`);

/** On the log scale, half as fast lies as far from 0 as twice as fast. @param {number | null} pct */
const logOf = (pct) => Math.log1p(Math.max(pct ?? 0, -99.9) / 100);

/** @param {Progress} progress */
export function showLooks({ looks_at: planned = [], looks = [], arms }) {
  change(find("#looks", HTMLElement), { hidden: planned.length === 0 });
  const last = looks.at(-1);
  const next = planned.find((waves) => waves > (last?.waves ?? 0));
  const what = last ? `Change in ${last.metric} against ${arms[0]}, on development work.` : "It stops as soon as that is settled.";
  setText(find("#looks p", HTMLElement), next ? `${what} ${last ? "Next" : "First"} look after wave ${next}.` : what);
  // A sweep has too many arms to show more than their last look.
  const shown = arms.length > 2 ? looks.filter((look) => look.waves === last?.waves) : looks;
  const reach = Math.max(0.01, ...shown.flatMap((look) => [look.change_pct, look.ci_low_pct, look.ci_high_pct].map((pct) => Math.abs(logOf(pct)))));
  refill(find("#looks ol", HTMLElement), shown, () => shown.map((look) => lookRow(look, reach)));
}

/** @param {Look} look @param {number} reach */
function lookRow({ waves, candidate, change_pct: pct, ci_low_pct: low, ci_high_pct: high, verdict }, reach) {
  /** @param {number | null} value */
  const place = (value) => 50 + (48 * logOf(value)) / reach;
  const [bar, dot] = [element("span", "look-bar"), element("span", "look-dot")];
  Object.assign(bar.style, { left: `${place(low)}%`, right: `${100 - place(high)}%` });
  dot.style.left = `${place(pct)}%`;
  const scale = element("span", "look-scale", ...(low == null ? [] : [bar]), ...(pct == null ? [] : [dot]));
  const interval = low == null ? "no interval" : `${signed(low)} to ${signed(high)}`;
  return element("li", "", element("span", "wrap", `${candidate}, ${waves} waves`), scale, element("span", "figures", `${signed(pct)} (${interval})`), badge(verdict));
}
