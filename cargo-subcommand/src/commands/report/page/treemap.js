/** @typedef {{name: string, bytes: number, children: Part[]}} Part */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** Text only ever enters the page through this. @returns {HTMLElement} */
function element(/** @type {string} */ tag, /** @type {object} */ properties, /** @type {(Node|string)[]} */ ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const number = (/** @type {number} */ value) => value.toLocaleString("en");

/** Lays `parts`, largest first, in rows that keep each nearly square. @returns {[Part, Box][]} */
function squarify(/** @type {Part[]} */ parts, /** @type {Box} */ { x, y, width, height }) {
  const boxes = [];
  let left = parts.reduce((sum, part) => sum + part.bytes, 0);
  for (let start = 0, end = 0; start < parts.length; start = end) {
    const side = Math.min(width, height), scale = (width * height) / left;
    let sum = 0;
    for (let best = Infinity; end < parts.length; sum += parts[end++].bytes) {
      const square = (((sum + parts[end].bytes) * scale) / side) ** 2;
      const worst = Math.max((parts[start].bytes * scale) / square, square / (parts[end].bytes * scale));
      if (end > start && worst > best) break;
      best = worst;
    }
    const depth = (sum * scale) / side, isColumn = width >= height;
    let along = 0;
    for (const part of parts.slice(start, end)) {
      const length = (side * part.bytes) / sum;
      boxes.push([part, isColumn ? { x, y: y + along, width: depth, height: length } : { x: x + along, y, width: length, height: depth }]);
      along += length;
    }
    if (isColumn) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
    left -= sum;
  }
  return boxes;
}

/** The parts that would be too small to see or click become one, which can be zoomed. @returns {Part[]} */
function visible(/** @type {Part} */ parent, /** @type {Box} */ box) {
  const leastArea = 300;
  const cut = Math.max(1, parent.children.findLastIndex((part) => (part.bytes / parent.bytes) * box.width * box.height >= leastArea) + 1);
  const rest = parent.children.slice(cut);
  if (rest.length < 2) return parent.children;
  const more = { name: `[${number(rest.length)} more]`, bytes: rest.reduce((sum, part) => sum + part.bytes, 0), children: rest };
  return [...parent.children.slice(0, cut), more].sort((a, b) => b.bytes - a.bytes);
}

/** Draws the last of `path`, two levels deep. */
function drawTreemap(/** @type {Part[]} */ path) {
  const map = document.getElementById("map"), current = path.at(-1), labelHeight = 19;
  const tooltip = (/** @type {Part} */ part) => `${part.name}\n${number(part.bytes)} bytes, ${((100 * part.bytes) / path[0].bytes).toFixed(1)}%`;
  const placed = (/** @type {HTMLElement} */ node, /** @type {Box} */ { x, y, width, height }) => {
    node.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
    return node;
  };
  const whole = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  const tiles = squarify(visible(current, whole), whole).map(([part, box], place) => {
    const shorten = (/** @type {string} */ name) => (name.startsWith(`${part.name}::`) ? name.slice(part.name.length + 2) : name);
    const label = element("span", { className: "label" }, `${part.name} ${number(part.bytes)}`);
    const tile = placed(element("button", { className: "tile", title: tooltip(part) }, label), box);
    tile.style.background = `oklch(0.82 0.08 ${(240 + place * 137.5) % 360})`;
    if (part.children.length) tile.onclick = () => drawTreemap([...path, part]);
    const inside = { x: 2, y: labelHeight, width: box.width - 6, height: box.height - labelHeight - 4 };
    if (part.children.length && inside.width > 20 && inside.height > 12) {
      for (const [child, at] of squarify(visible(part, inside), inside)) {
        const text = at.width > 44 && at.height > 16 ? [shorten(child.name)] : [];
        tile.append(placed(element("span", { className: "inner", title: tooltip(child) }, ...text), at));
      }
    }
    return tile;
  });
  map.replaceChildren(...tiles);
  const steps = path.map((part, depth) => element("button", { onclick: () => drawTreemap(path.slice(0, depth + 1)) }, part.name));
  document.getElementById("path").replaceChildren(...steps);
  window.onresize = () => drawTreemap(path);
}
