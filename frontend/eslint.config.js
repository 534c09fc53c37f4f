import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["static/vendor/", "testdata/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Model output, logs and names must stay text: use textContent.",
        })),
      ],
    },
  },
  { files: ["static/**"], languageOptions: { globals: { ...globals.browser, htmx: "readonly", uPlot: "readonly" } } },
  { files: ["scripts/**"], languageOptions: { globals: globals.node } },
];
