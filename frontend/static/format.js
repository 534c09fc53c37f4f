// Figures that scripts write, with the digits that internal/format gives them.

/** @param {number | null | undefined} value */
export function number(value) {
  if (value == null || !Number.isFinite(value)) return "unknown";
  const size = Math.abs(value);
  if (size === 0 || size >= 1000) return value.toFixed(0);
  return size >= 10 ? value.toFixed(1) : value.toPrecision(3);
}

/** @param {number} count */
export function bytes(count) {
  return count >= 2 ** 30 ? `${number(count / 2 ** 30)} GiB` : `${number(count / 2 ** 20)} MiB`;
}

/**
 * Words an estimate, with no more precision than it has.
 * @param {number} seconds
 */
export function roughly(seconds) {
  if (seconds < 55) return `${Math.max(5, Math.ceil(seconds / 5) * 5)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
