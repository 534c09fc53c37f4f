// A click anywhere on a row of the comparison follows the row's link.

document.addEventListener("click", ({ target }) => {
  const cell = target instanceof Element ? target.closest(".board-row > td") : null;
  const link = cell?.parentElement?.querySelector("a");
  // A drag that selects a number is no click.
  if (link && getSelection()?.isCollapsed) link.click();
});
