// The treemap's section: its breadcrumb, map, caption and list.

const crumbs = element("nav", { id: "crumbs", ariaLabel: "Zoom" });
const map = element("div", { id: "map", role: "group", ariaLabel: "Treemap", tabIndex: -1 });
const caption = element("figcaption", { id: "caption" });
const figure = element("figure", {}, crumbs, map, caption);
const tileList = element("div", { id: "tiles" });
/** What the map shows, and at which size. @type {{zoom?: Zoom, size?: string}} */
const drawn = {};

/** @type {() => HTMLElement} */
function treemapSection() {
  map.onkeydown = (event) => {
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey || event.target === map) return;
    const next = neighbour(event.target, event.key);
    if (next) event.preventDefault();
    next?.focus();
  };
  // The caption must be in sight with the tile. Under a finger, though, the map must not move.
  map.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && figure.scrollIntoView({ block: "nearest" }));
  new ResizeObserver(drawMap).observe(map);
  const remark = report.inlined.length ? " Striped tiles are inlined code, which counts to the crate that wrote it." : "";
  return section("treemap", "Where the flash is", `Choose a tile to zoom in, or for its details.${remark}`, figure, tileList);
}

/** What a route does not name rightly, it leaves whole. @type {(route: Route) => Zoom} */
function zoomOf(route) {
  const thing = thingsByKey.get(route.zoom);
  const whole = wholeOf(thing?.parent && tileOf(thing).zoom ? thing : program);
  const [first, last] = (route.ranks ?? "").split("-").map(Number);
  return Number.isInteger(first + last) && first >= 1 && first < last && last <= whole.to ? { ...whole, from: first - 1, to: last } : whole;
}

/** @type {(zoom: Zoom) => Zoom|undefined} */
const zoomAround = (zoom) => (isWhole(zoom) ? zoom.thing.parent && wholeOf(zoom.thing.parent) : wholeOf(zoom.thing));

/** @type {(zoom: Zoom) => string} */
const hashOfZoom = (zoom) => hashOf(routeToZoom(zoom));

/** Returns what should have the focus: after zooming out, the tile that was left. @type {(zoom: Zoom) => HTMLElement} */
function zoomTo(zoom) {
  const left = drawn.zoom;
  if (!left || hashOfZoom(left) !== hashOfZoom(zoom)) {
    Object.assign(drawn, { zoom, size: undefined });
    drawCrumbs(zoom);
    drawTileList(zoom);
  }
  drawMap();
  for (let it = left; it; it = zoomAround(it)) if (tileTo(hashOfZoom(it))) return tileTo(hashOfZoom(it));
  return map.querySelector("a") ?? map;
}

/** @type {(hash: string) => HTMLElement|undefined} */
const tileTo = (hash) => [...map.querySelectorAll("a")].find((it) => it.getAttribute("href") === hash);

/** @type {() => void} */
function drawMap() {
  const { clientWidth: width, clientHeight: height } = map, size = `${width} ${height}`;
  if (!width || !drawn.zoom || size === drawn.size) return;
  drawn.size = size;
  const focused = map.contains(document.activeElement) && document.activeElement.getAttribute("href");
  const tiles = drawTiles(drawn.zoom, { x: 0, y: 0, width, height }, drawCaption);
  map.replaceChildren(...(tiles.length ? tiles : [faint("The report lists nothing in flash here.")]));
  const bytes = sum(partsIn(drawn.zoom), (it) => it.ownBytes);
  drawCaption(isWhole(drawn.zoom) ? { bytes: drawn.zoom.thing.ownBytes, thing: drawn.zoom.thing } : { bytes, zoom: drawn.zoom });
  if (focused) (tileTo(focused) ?? map).focus({ preventScroll: true });
}

/** @type {(tile: Tile) => void} */
function drawCaption(tile) {
  caption.replaceChildren(element("b", {}, breakable(nameOfTile(tile))), below(sizeOfTile(tile), tile.thing && kindOf(tile.thing)));
}

/** @type {(zoom: Zoom) => void} */
function drawCrumbs(zoom) {
  const nameOf = (it) => breakable(isWhole(it) ? shortName(it.thing.name) : nameOfGathering(it));
  const steps = [element("b", { ariaCurrent: "location" }, nameOf(zoom))];
  for (let it = zoomAround(zoom); it; it = zoomAround(it)) steps.unshift(link(routeToZoom(it), nameOf(it)));
  const details = zoom.thing.crate && link({ show: zoom.thing.key }, "Details, and why it is here");
  const keys = element("span", { className: "faint keys" }, "Arrows move, Enter chooses, Esc zooms out");
  crumbs.replaceChildren(element("ol", {}, steps.map((it) => element("li", {}, it))), details || keys);
}

/** @type {(zoom: Zoom) => void} */
function drawTileList(zoom) {
  const parts = partsIn(zoom), bytes = (it) => it.ownBytes, isCrates = zoom.thing === program;
  const title = isCrates ? "Crate" : zoom.thing.kind === "crate" ? "Function or data" : "Instance";
  const name = isCrates ? mainColumn(title, (it) => it.name, (it) => linkTo(it)) : thingColumn(title);
  const columns = [numberColumn("Flash", bytes), shareColumn(bytes, program.bytes, parts[0]?.ownBytes), name];
  tileList.replaceChildren(parts.length ? table(parts, columns, { words: thingWords }) : "");
}
