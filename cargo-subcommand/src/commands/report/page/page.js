// Draws the page, and listens to the reader.

/** @type {(event: MouseEvent) => void} */
function onClick(event) {
  const anchor = event.target.closest("a");
  // With a modifier, the browser opens the link elsewhere.
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(anchor.getAttribute("href"), anchor.id === "exit");
}

/** @type {(event: KeyboardEvent) => void} */
function onKey(event) {
  const { key, target } = event, isInBox = target instanceof HTMLInputElement;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "/" && !isInBox) {
    searchBox.focus();
    searchBox.select();
  } else if (key === "Escape" && (!isInBox || !target.value || (target === searchBox && shown.view))) goOut();
  else if (target === searchBox && (key === "Enter" || key === "ArrowDown")) byId("results")?.querySelector("tbody a")?.focus();
  else return;
  event.preventDefault();
}

drawOverview();
history.scrollRestoration = "manual";
const start = showHash();
if (location.hash) arriveAt(start);

addEventListener("popstate", () => followHash(true));
addEventListener("click", onClick);
addEventListener("keydown", onKey);
searchBox.addEventListener("input", followSearchBox);
searchBox.addEventListener("blur", () => (isTyping = false));
