// Typing a path chooses it over the listed recipes.
import { find } from "./ui.js";

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.name === "path") find('[name=recipe][value=""]', HTMLInputElement).checked = true;
});
