// Saves a chart as SVG or PNG. The file is dark on white whatever the theme, with its limits in full.
import { find, saveBlob, toast } from "./ui.js";

const pixelsPerPoint = 2;
const longestCanvasSide = 16_000;

/** @param {SVGSVGElement} shown */
function standalone(shown) {
  const svg = /** @type {SVGSVGElement} */ (shown.cloneNode(true));
  const width = Number(svg.getAttribute("width"));
  const height = Number(svg.dataset.fullHeight);
  svg.setAttribute("height", String(height));
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.querySelector(".chart-notes")?.removeAttribute("display");
  svg.querySelector(".chart-codes")?.remove();
  return { file: new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }), width, height };
}

/**
 * @param {ReturnType<typeof standalone>} chart
 * @returns {Promise<Blob>}
 */
async function rasterize({ file, width, height }) {
  const image = new Image();
  image.src = URL.createObjectURL(file);
  try {
    await image.decode();
    const scale = Math.min(pixelsPerPoint, longestCanvasSide / Math.max(width, height));
    const canvas = Object.assign(document.createElement("canvas"), { width: width * scale, height: height * scale });
    canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
    return await new Promise((resolve, reject) => {
      canvas.toBlob((png) => (png ? resolve(png) : reject(new Error("the picture is too large"))), "image/png");
    });
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

document.addEventListener("click", async ({ target }) => {
  const button = target instanceof Element ? target.closest("[data-save-figure]") : null;
  const figure = button?.closest("[data-figure]");
  if (!(button instanceof HTMLElement) || !(figure instanceof HTMLElement)) return;
  const kind = button.dataset.saveFigure;
  const chart = standalone(find("svg.chart", SVGSVGElement, figure));
  try {
    await saveBlob(`assay-${figure.dataset.figure}.${kind}`, kind === "png" ? await rasterize(chart) : chart.file);
  } catch (error) {
    toast(`The chart could not be saved as PNG (${String(error)}). Save it as SVG instead.`, "bad");
  }
});
