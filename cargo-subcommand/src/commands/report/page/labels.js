// Fits a name and a size into a tile. The name wraps or is shortened, and the size never is.

/** In pixels, as `.label` in treemap.css has them. */
const LABEL = { lineHeight: 15, sides: 12, ends: 7, leastName: 50, font: "12px system-ui, sans-serif" };

const ruler = document.createElement("canvas").getContext("2d");

/** @type {(text: string, weight: number) => number} */
function widthOf(text, weight) {
  ruler.font = `${weight} ${LABEL.font}`;
  return ruler.measureText(text).width;
}

/** Breaks between the parts of a name where it can. @type {(name: string, fits: (line: string) => boolean) => string[]} */
function wrapped(name, fits) {
  const pieces = name.split(/(?<=::|[ ,<])/).flatMap((part) => (fits(part) ? [part] : part.split(/(?<=[_.])|(?=::)/)));
  const lines = [""];
  for (const piece of pieces.flatMap((it) => (fits(it) ? [it] : [...it]))) {
    if (fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  }
  return lines;
}

/** A path gives up its first modules before its end, which tells more. @type {(name: string, most: number, fits: (line: string) => boolean) => string[]} */
function nameLines(name, most, fits) {
  let lines = wrapped(name, fits);
  for (let rest = name; lines.length > most && /^\w+::\w/.test(rest); ) {
    rest = rest.slice(rest.indexOf("::") + 2);
    lines = wrapped(`…${rest}`, fits);
  }
  if (lines.length <= most) return lines;
  const last = [...lines.slice(most - 1).join("")];
  while (last.length && !fits(`${last.join("")}…`)) last.pop();
  return [...lines.slice(0, most - 1), `${last.join("")}…`];
}

/**
 * `sizes` are ways to tell the size, the longest first. There is no label if none of them fits.
 * @type {(name: string, sizes: string[], box: Box, weight: number) => {node: HTMLElement, height: number}|undefined}
 */
function label(name, sizes, box, weight) {
  const width = box.width - LABEL.sides, room = Math.floor((box.height - LABEL.ends) / LABEL.lineHeight);
  const size = sizes.find((it) => widthOf(it, 400) <= width), within = (most) => (line) => widthOf(line, weight) <= most;
  if (!size || room < 1) return undefined;
  const besideSize = width - widthOf(size, 400) - widthOf(" ", weight), isOneLine = room === 1 || within(besideSize)(name);
  const [most, nameWidth] = isOneLine ? [1, besideSize] : [Math.min(room - 1, 4), width];
  const lines = nameWidth >= LABEL.leastName || within(nameWidth)(name) ? nameLines(name, most, within(nameWidth)) : [];
  const title = element("b", {}, lines.map((line) => line + (isOneLine ? " " : "\n")));
  title.style.fontWeight = weight;
  const node = element("span", { className: "label" }, title, element("span", { className: "size" }, size));
  return { node, height: LABEL.ends + LABEL.lineHeight * (isOneLine ? 1 : lines.length + 1) };
}
