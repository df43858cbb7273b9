// Shows the view that the hash names, and keeps the history, the focus and the scrolling in step with it.

const searchBox = byId("search");
const MOST_VISITS = 50;
/** How views were left, by hash, so that Back finds them as they were. @type {Map<string, {view?: HTMLElement, focus: Element, scroll: number}>} */
const visits = new Map();
/** @type {{hash?: string, view?: HTMLElement, overviewHash: string}} */
const shown = { overviewHash: "#" };
/** While it is set, the search has its entry in the history, and each letter replaces that. */
let isTyping = false;

/** Nothing, for the overview. @type {(route: Route) => HTMLElement|undefined} */
function viewOf(route) {
  if (route.search?.trim()) return searchView(route.search);
  if (route.show === undefined) return undefined;
  const thing = thingsByKey.get(route.show);
  if (thing && thing.kind !== "crate") return detailView(thing);
  return section("missing", "Not in this report", "The link may be of another build. The search finds a function by any part of its name.");
}

/** Returns what should have the focus. @type {(route: Route) => HTMLElement} */
function showOverview(route) {
  const tile = zoomTo(zoomOf(route));
  if (route.zoom !== undefined || route.ranks !== undefined || route.at === "treemap") return tile;
  return [...byId("overview").querySelectorAll("section")].find((it) => it.id === route.at)?.firstChild ?? byId("overview");
}

/** Returns what should have the focus. @type {(view?: HTMLElement) => HTMLElement} */
function showHash(view = viewOf(routeOf(location.hash))) {
  const hash = location.hash || "#", route = routeOf(hash);
  Object.assign(shown, { hash, view }, !view && route.search === undefined && { overviewHash: hash });
  if (!isTyping) searchBox.value = route.search ?? "";
  const exit = Object.assign(link({}, "← Overview"), { href: shown.overviewHash, id: "exit" });
  byId("view").replaceChildren(...(view ? [exit, view] : []));
  byId("overview").hidden = Boolean(view);
  const target = view ? view.querySelector("h2") : showOverview(route);
  const subject = view ? route.search || target.textContent : drawn.zoom.thing !== program && drawn.zoom.thing.name;
  document.title = `${subject ? `${shortName(subject)} – ` : ""}${report.program}: cargo outline report`;
  return target;
}

/** @type {() => void} */
function rememberVisit() {
  visits.delete(shown.hash);
  visits.set(shown.hash, { view: shown.view, focus: document.activeElement, scroll: scrollY });
  if (visits.size > MOST_VISITS) visits.delete(visits.keys().next().value);
}

/** @type {(node: HTMLElement) => boolean} */
function isInSight(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight;
}

/** @type {(target: HTMLElement) => void} */
function arriveAt(target) {
  if (shown.view || target === byId("overview")) scrollTo(0, 0);
  else if (!figure.contains(target)) target.scrollIntoView();
  else if (!isInSight(figure)) byId("treemap").firstChild.scrollIntoView();
  target.focus({ preventScroll: true });
}

/** With `isReturn`, the view is as it was left. @type {(isReturn: boolean) => void} */
function followHash(isReturn) {
  rememberVisit();
  isTyping = false;
  const visit = isReturn ? visits.get(location.hash || "#") : undefined, target = showHash(visit?.view);
  if (!visit) return arriveAt(target);
  scrollTo(0, visit.scroll);
  // What had the focus may since have been drawn anew.
  visit.focus.focus({ preventScroll: true });
  if (document.activeElement !== visit.focus || visit.focus === document.body) target.focus({ preventScroll: true });
}

/** @type {(hash: string, isReturn?: boolean) => void} */
function go(hash, isReturn = false) {
  if (hash !== shown.hash) history.pushState(null, "", hash);
  followHash(isReturn);
}

/** @type {() => void} */
function followSearchBox() {
  if (!isTyping) rememberVisit();
  history[isTyping ? "replaceState" : "pushState"](null, "", hashOf({ search: searchBox.value }));
  isTyping = true;
  const heading = showHash();
  byId("status").textContent = shown.view ? heading.textContent : "";
}

/** From a search or details to the overview, and there out of a zoom. @type {() => void} */
function goOut() {
  if (shown.view) go(shown.overviewHash, true);
  else if (zoomAround(drawn.zoom)) go(hashOfZoom(zoomAround(drawn.zoom)));
}
