// Copies the browser libraries, unchanged and with their licences, from
// node_modules to where Go embeds them. With --check, it only reports drift.
import { copyFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

const libraries = [
  { name: "htmx.org", to: "static/vendor/htmx", files: ["dist/htmx.min.js", "LICENSE"] },
  { name: "uplot", to: "static/vendor/uplot", files: ["dist/uPlot.iife.min.js", "dist/uPlot.min.css", "LICENSE"] },
  { name: "@fontsource-variable/inter", to: "static/vendor/inter", files: ["files/inter-latin-wght-normal.woff2", "LICENSE"] },
  { name: "axe-core", to: "testdata/axe-core", files: ["axe.min.js", "LICENSE", "LICENSE-3RD-PARTY.txt"] },
];

const checkOnly = process.argv.includes("--check");
const problems = [];

for (const { name, to, files } of libraries) {
  for (const file of files) {
    const source = join("node_modules", name, file);
    const copy = join(to, basename(file));
    if (!checkOnly) {
      mkdirSync(to, { recursive: true });
      copyFileSync(source, copy);
    } else if (!existsSync(copy) || !readFileSync(copy).equals(readFileSync(source))) {
      problems.push(`${copy} differs from ${source}: run "npm run vendor"`);
    }
  }
}

if (readFileSync("package-lock.json", "utf8").includes('"resolved":')) {
  problems.push('package-lock.json names a registry: run "npm install" in this folder, where .npmrc leaves it out');
}

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
