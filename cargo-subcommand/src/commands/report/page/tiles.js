// Draws the tiles of the treemap, each with a preview of what is in it.

/** In pixels. What is thinner than `side` cannot be hit, and is left to the list. */
const SMALLEST = { area: 4400, previewArea: 260, side: 24, band: 72 };

/** @type {(zoom: Zoom) => boolean} */
const isWhole = ({ thing, from, to }) => to - from === ranked(thing).length;

/** @type {(zoom: Zoom) => Route} */
const routeToZoom = (zoom) => zoomRoute(zoom.thing, isWhole(zoom) ? undefined : `${zoom.from + 1}-${zoom.to}`);

/** @type {(tile: Tile) => Route} */
const routeToTile = ({ thing, zoom }) => (zoom ? routeToZoom(zoom) : { show: thing.key });

/** @type {(zoom: Zoom) => string} */
const nameOfGathering = ({ from, to }) => `${number(to - from)} ${from ? "smaller" : "largest"}`;

/** @type {(tile: Tile) => string} */
const nameOfTile = ({ thing, zoom }) => thing?.name ?? nameOfGathering(zoom);

/** Without what the tile around it already says. @type {(tile: Tile) => string} */
function briefNameOfTile(tile) {
  const { thing } = tile, name = thing?.path ?? nameOfTile(tile);
  // Instances differ in their type arguments, of which the last words tell the most.
  if (thing?.kind === "instance") return shortName(name.replace(/^[^<].*?::(?=<)/, "").replace(/\b\w+::(?=\w)/g, ""));
  const prefix = `${thing?.crate?.name}::`;
  return shortName(name.startsWith(prefix) ? name.slice(prefix.length) : name).replace(/\s/g, " ");
}

/** @type {(tile: Tile) => string} */
function sizeOfTile({ thing, bytes }) {
  const inlined = thing && thing.bytes > bytes && `without the ${number(thing.bytes - bytes)} inlined in it`;
  return [count(bytes, "byte"), `${percent(bytes, program.bytes)} of flash`, inlined].filter(Boolean).join(", ");
}

/** A crate keeps its colour at every zoom. @type {(tile: Tile) => number} */
function hueOf({ thing, zoom }) {
  const owner = thing ?? zoom.thing;
  return (250 + 137.5 * Math.max(0, ranked(program).indexOf(owner.crate ?? owner))) % 360;
}

/** Returns the height of the label. @type {(node: HTMLElement, tile: Tile, box: Box, weight: number) => number} */
function paint(node, tile, box, weight) {
  const kind = tile.thing?.kind ?? "gathering", size = number(tile.bytes);
  node.classList.add(["constants", "constant", "static", "other"].includes(kind) ? "data" : `is-${kind}`);
  node.style.cssText = `left:${box.x}px;top:${box.y}px;width:${box.width}px;height:${box.height}px;--hue:${hueOf(tile)}`;
  const sizes = [...(kind === "inlined" ? [`${size} B, inlined`] : []), `${size} B`, size];
  const fitted = label(briefNameOfTile(tile), sizes, box, weight);
  if (fitted) node.append(fitted.node);
  return fitted?.height ?? 0;
}

/** @type {(zoom: Zoom, box: Box) => HTMLElement[]} */
function preview(zoom, box) {
  if (box.width < 60 || box.height < 30) return [];
  return layOut(tilesOf(zoom, box, SMALLEST.previewArea, 1), box, 1).map(([tile, place]) => {
    const node = element("span", { className: "inner" });
    paint(node, tile, place, 400);
    // A size beside a stump of a name would tell nothing.
    if (place.width < 72 || !node.querySelector("b")?.textContent) node.replaceChildren();
    return node;
  });
}

/** `point` hears of the tile that has the focus or the pointer. @type {(zoom: Zoom, box: Box, point: (tile: Tile) => void) => HTMLElement[]} */
function drawTiles(zoom, box, point) {
  return layOut(tilesOf(zoom, box, SMALLEST.area, 0.5), box, SMALLEST.band).map(([tile, place]) => {
    const isTarget = Math.min(place.width, place.height) >= SMALLEST.side;
    const node = isTarget ? link(routeToTile(tile)) : element("span", {});
    Object.assign(node, { className: "tile", onfocus: () => point(tile), onpointermove: () => point(tile) });
    if (isTarget) node.ariaLabel = [nameOfTile(tile), tile.thing && kindOf(tile.thing), sizeOfTile(tile)].filter(Boolean).join(", ");
    const top = paint(node, tile, place, tile.zoom ? 600 : 400);
    if (tile.zoom && top) node.append(...preview(tile.zoom, { x: 4, y: top, width: place.width - 8, height: place.height - top - 4 }));
    return node;
  });
}

/** The nearest tile in the direction of an arrow key. @type {(tile: HTMLElement, key: string) => HTMLElement|undefined} */
function neighbour(tile, key) {
  const [near, far, start, end, sign] = {
    ArrowRight: ["left", "right", "top", "bottom", 1],
    ArrowLeft: ["right", "left", "top", "bottom", -1],
    ArrowDown: ["top", "bottom", "left", "right", 1],
    ArrowUp: ["bottom", "top", "left", "right", -1],
  }[key];
  const here = tile.getBoundingClientRect();
  const others = [...tile.parentNode.querySelectorAll("a")].map((node) => {
    const box = node.getBoundingClientRect();
    return { node, gap: Math.round(sign * (box[near] - here[far])), overlap: Math.min(box[end], here[end]) - Math.max(box[start], here[start]) };
  });
  return others.filter((it) => it.gap >= 0 && it.overlap > 1).sort((a, b) => a.gap - b.gap || b.overlap - a.overlap)[0]?.node;
}
