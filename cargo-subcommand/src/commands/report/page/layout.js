// Where the tiles of the treemap go.

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {{thing: Thing, from: number, to: number}} Zoom The tiles of `thing` from one index up to another. */
/** @typedef {{bytes: number, thing?: Thing, zoom?: Zoom}} Tile Without a thing, it stands for many small ones. */

/** @type {Map<Thing, Thing[]>} */
const rankedParts = new Map();

/** The parts that have a tile, the largest first. @type {(thing: Thing) => Thing[]} */
function ranked(thing) {
  if (!rankedParts.has(thing)) rankedParts.set(thing, thing.parts.filter((it) => it.ownBytes > 0).sort((a, b) => b.ownBytes - a.ownBytes));
  return rankedParts.get(thing);
}

/** @type {(thing: Thing) => Zoom} */
const wholeOf = (thing) => ({ thing, from: 0, to: ranked(thing).length });

/** @type {(zoom: Zoom) => Thing[]} */
const partsIn = ({ thing, from, to }) => ranked(thing).slice(from, to);

/** @type {(thing: Thing) => Tile} */
const tileOf = (thing) => ({ bytes: thing.ownBytes, thing, zoom: thing.kind === "crate" || thing.parts.length > 1 ? wholeOf(thing) : undefined });

/**
 * Parts below `leastArea` are gathered. A gathering ends at about `mostShare` of the box, so that zooming
 * into it always gets nearer.
 * @type {(zoom: Zoom, box: Box, leastArea: number, mostShare: number) => Tile[]}
 */
function tilesOf(zoom, box, leastArea, mostShare) {
  const parts = partsIn(zoom), whole = sum(parts, (it) => it.ownBytes), tiles = [];
  const leastBytes = (whole * leastArea) / (box.width * box.height);
  for (let start = 0, end = 0, left = whole; start < parts.length; start = end) {
    const mostBytes = parts[start].ownBytes >= leastBytes ? 0 : left / Math.ceil(left / (whole * mostShare));
    let bytes = 0;
    do bytes += parts[end++].ownBytes;
    while (end < parts.length && bytes < mostBytes);
    left -= bytes;
    tiles.push(end - start === 1 ? tileOf(parts[start]) : { bytes, zoom: { thing: zoom.thing, from: zoom.from + start, to: zoom.from + end } });
  }
  return tiles;
}

/** Lays `tiles`, the largest first, in rows that keep each nearly square. @type {(tiles: Tile[], box: Box) => [Tile, Box][]} */
function squarify(tiles, { x, y, width, height }) {
  const boxes = [];
  let left = sum(tiles, (it) => it.bytes);
  for (let start = 0, end = 0; start < tiles.length; start = end) {
    const side = Math.min(width, height), scale = (width * height) / left;
    let bytes = 0;
    for (let best = Infinity; end < tiles.length; bytes += tiles[end++].bytes) {
      const square = (((bytes + tiles[end].bytes) * scale) / side) ** 2;
      const worst = Math.max((tiles[start].bytes * scale) / square, square / (tiles[end].bytes * scale));
      if (worst > best) break;
      best = worst;
    }
    const depth = (bytes * scale) / side, isColumn = width >= height;
    let along = 0;
    for (const tile of tiles.slice(start, end)) {
      const length = (side * tile.bytes) / bytes;
      boxes.push([tile, isColumn ? { x, y: y + along, width: depth, height: length } : { x: x + along, y, width: length, height: depth }]);
      along += length;
    }
    if (isColumn) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
    left -= bytes;
  }
  return boxes;
}

/** Names are wide, so tiles are too: a squeezed box is filled and then stretched. @type {(tiles: Tile[], box: Box) => [Tile, Box][]} */
function widely(tiles, box) {
  const stretch = 2, scaled = (it, factor) => ({ ...it, x: it.x * factor, width: it.width * factor });
  return squarify(tiles.toSorted((a, b) => b.bytes - a.bytes), scaled(box, 1 / stretch)).map(([tile, place]) => [tile, scaled(place, stretch)]);
}

/**
 * Gatherings have the far end of the box, so that what has a name comes first, unless either end would be
 * thinner than `thinnest`.
 * @type {(tiles: Tile[], box: Box, thinnest: number) => [Tile, Box][]}
 */
function layOut(tiles, box, thinnest) {
  const named = tiles.filter((it) => it.thing), share = sum(named, (it) => it.bytes) / sum(tiles, (it) => it.bytes);
  const [start, length] = box.width > 1.5 * box.height ? ["x", "width"] : ["y", "height"], cut = box[length] * share;
  if (!tiles.length || Math.min(cut, box[length] - cut) < thinnest) return widely(tiles, box);
  const farEnd = { ...box, [start]: box[start] + cut, [length]: box[length] - cut };
  return [...widely(named, { ...box, [length]: cut }), ...widely(tiles.filter((it) => !it.thing), farEnd)];
}
