// Finds what is wrong with the layout of the view that is shown. It runs in the page.

/** @type {() => string[]} */
export function layoutFaults() {
  const faults = [], root = document.documentElement;
  const all = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
  const textBoxes = (node) => {
    const range = document.createRange();
    range.selectNodeContents(node);
    return [...range.getClientRects()];
  };
  if (root.scrollWidth > root.clientWidth) faults.push(`the page is ${root.scrollWidth} wide in ${root.clientWidth}`);

  // Only a word longer than any column could be may break.
  for (const cell of all("th, td")) {
    const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = document.createRange();
    while (walker.nextNode()) {
      for (const { 0: word, index } of walker.currentNode.data.matchAll(/(?<!\S)[\w,.:]{2,20}(?!\S)/g)) {
        range.setStart(walker.currentNode, index);
        range.setEnd(walker.currentNode, index + word.length);
        if (new Set([...range.getClientRects()].map((it) => it.top)).size > 1) faults.push(`a column breaks "${word}"`);
      }
    }
    if (cell.scrollWidth > cell.clientWidth + 1) faults.push(`"${cell.textContent}" is wider than its column`);
  }

  for (const label of all(".label")) {
    const tile = label.parentNode.getBoundingClientRect();
    if (textBoxes(label).some((it) => it.right > tile.right || it.bottom > tile.bottom)) faults.push(`the label "${label.textContent}" is cut off`);
  }
  for (const tile of all("a.tile").filter((it) => it.offsetWidth >= 80)) {
    const size = tile.querySelector(":scope > .label .size")?.textContent.split(" ")[0];
    if (!tile.ariaLabel.includes(` ${size} byte`)) faults.push(`the tile "${tile.ariaLabel}" does not show its size`);
  }

  const fingerTargets = innerWidth <= 640 ? all("button, input, summary, nav a, #exit, td > a, dd > a, .chain li > a") : [];
  for (const target of fingerTargets) if (Math.min(target.offsetWidth, target.offsetHeight) < 44) faults.push(`"${target.textContent}" is too small to touch`);
  return faults;
}
