// uPlot throws as it loads if the language is no BCP 47 tag, and WebKitGTK reports "C" under LANG=C.UTF-8.
try {
  Intl.getCanonicalLocales(navigator.language);
} catch {
  Object.defineProperty(navigator, "language", { value: "en-US" });
}
