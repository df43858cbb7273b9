// How a thing or a site reads in a list.

/** @typedef {{function: string, inlined?: string, file?: string, line?: number}} Site */

/** @type {(thing: Thing) => string} */
function kindOf({ kind, parts, holders }) {
  if (holders) return `inlined in ${count(holders.length, "function")}`;
  if (kind === "constants") return count(parts.length, "constant");
  const word = { item: "function or data", other: "other data" }[kind] ?? kind;
  return parts.length && (kind === "function" || kind === "item") ? `${word}, ${count(parts.length, "instance")}` : word;
}

/** A line of remarks below a name. @type {(...remarks: (string|false|undefined)[]) => HTMLElement} */
const below = (...remarks) => element("div", { className: "faint below" }, breakable(remarks.filter(Boolean).join(" · ")));

/** A constant may be called just `[data]`, so it names its item. @type {(thing: Thing, name?: HTMLElement) => Content[]} */
function thingCell(thing, name = linkTo(thing)) {
  const whereabouts = thing.kind === "constant" ? shortName(thing.parent.name) : placeOf(thing) || thing.crate?.name;
  return [name, below(kindOf(thing), whereabouts)];
}

/** @type {(title: string) => Column} */
const thingColumn = (title) => mainColumn(title, (thing) => thing.name, thingCell);

/** @type {(thing: Thing) => string} */
const thingWords = (thing) => `${thing.kind} ${thing.path ?? ""} ${placeOf(thing)}`;

/** Flash and RAM, as far as these have any. @type {(things: Thing[]) => Column[]} */
function sizeColumns(things) {
  const column = (title, field) => numberColumn(title, (it) => it[field], (it) => (it[field] ? number(it[field]) : faint("–")));
  return [column("Flash", "bytes"), ...(things.some((it) => it.ramBytes) ? [column("RAM", "ramBytes")] : [])];
}

/** @type {(things: Thing[], title: string, options?: object) => HTMLElement} */
const thingTable = (things, title, options) => table(things, [...sizeColumns(things), thingColumn(title)], { words: thingWords, ...options });

/** What follows a name to tell its place. @type {(row: {file?: string, line?: number}) => Content[]} */
const at = (row) => (row.file ? [" at ", breakable(placeOf(row))] : []);

/** @type {(site: Site) => string} */
const siteWords = (site) => `${site.inlined ?? ""} ${placeOf(site)} ${site.function}`;

/** Equal sites stand once, with their number. @type {(sites: Site[], first: number) => HTMLElement} */
function siteList(sites, first) {
  const equals = new Map();
  sites.forEach((site) => addTo(equals, siteWords(site), site));
  return pagedList("sites", [...equals.values()], first, ({ 0: site, length }) => {
    const holder = linkToFunction(site.function);
    const line = site.inlined ? [linkToInlined(site.inlined), ...at(site), ", inlined in ", holder] : [holder, ...at(site)];
    return [...line, length > 1 && element("b", {}, ` (${number(length)} times)`)];
  });
}

/** Sites that are drawn once they are asked for. @type {(summary: string, sites: Site[]) => HTMLElement} */
function foldedSites(summary, sites) {
  const folder = element("details", {}, element("summary", {}, summary));
  folder.addEventListener("toggle", () => folder.append(siteList(sites, 10)), { once: true });
  return folder;
}
