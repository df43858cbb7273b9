// Each view has a hash, and is reached by an ordinary link to it.

/**
 * @typedef {object} Route With no field, it is the top of the overview.
 * @property {string} [search]
 * @property {string} [show] The key of the thing whose details are shown.
 * @property {string} [zoom] The key of the thing that fills the treemap.
 * @property {string} [ranks] Those of its tiles that fill it, such as `21-300`.
 * @property {string} [at] The id of a section of the overview.
 */

/** @type {(route: Route) => string} */
function hashOf(route) {
  const fields = Object.entries(route).filter(([, value]) => value !== undefined);
  return `#${new URLSearchParams(fields)}`.replaceAll("%3A", ":");
}

/** @type {(hash: string) => Route} */
const routeOf = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

/** @type {(thing: Thing, ranks?: string) => Route} */
const zoomRoute = (thing, ranks) => (thing === program && !ranks ? { at: "treemap" } : { zoom: thing.key, ranks });

/** @type {(route: Route, ...children: Content[]) => HTMLElement} */
const link = (route, ...children) => element("a", { href: hashOf(route) }, ...children);

/** To a crate in the treemap, or to the details of anything else. @type {(thing: Thing|undefined, name?: string) => HTMLElement} */
function linkTo(thing, name = thing.name) {
  const text = Object.assign(breakable(shortName(name)), { title: name });
  return thing?.key ? link(thing.kind === "crate" ? zoomRoute(thing) : { show: thing.key }, text) : text;
}

/** Sites and handlers know a function only by its name. @type {(name: string, kinds?: string[]) => HTMLElement} */
function linkToFunction(name, kinds = ["instance", "function", "item"]) {
  return linkTo(kinds.map((kind) => thingsByKey.get(`${kind}:${name}`)).find(Boolean), name);
}

/** @type {(name: string) => HTMLElement} */
const linkToInlined = (name) => linkToFunction(name, ["inlined", "instance", "function"]);
