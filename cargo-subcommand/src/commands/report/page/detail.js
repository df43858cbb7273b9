// All that the report knows of one function, constant, static or cause.

/** @type {(thing: Thing) => HTMLElement} */
function detailView(thing) {
  const heading = element("h2", { className: "title", tabIndex: -1 }, breakable(thing.name));
  const [chains, kept] = whyAndKept(thing), column = (...sections) => sections.some(Boolean) && element("div", {}, sections);
  const body = thing.kind === "cause"
    ? pair("even", causeItems(thing), column(chains, kept))
    : pair("even", chains, column(kept, instancesSection(thing), inlinedSection(thing), thing.holders && holdersSection(thing)));
  return element("article", { id: "detail" }, heading, element("dl", { className: "facts" }, factsOf(thing)), body);
}

/** @type {(thing: Thing) => HTMLElement[]} */
function factsOf(thing) {
  const { crate, parent, bytes, ownBytes } = thing, item = parent?.crate && parent;
  // One function may be both inlined and called.
  const inlined = !thing.holders && thingsByKey.get(`inlined:${(item || thing).path}`);
  const called = thing.holders && crate.parts.find((it) => it.path === thing.name);
  return facts([
    ["Kind", kindOf(thing)],
    ["Flash", bytes > 0 && `${count(bytes, "byte")}, ${percent(bytes, program.bytes)}`],
    ["Of that, inlined code", crate && ownBytes < bytes && count(bytes - ownBytes, "byte")],
    ["RAM", thing.ramBytes > 0 && count(thing.ramBytes, "byte")],
    ["Source", thing.file && breakable(placeOf(thing))],
    ["Crate", crate && linkTo(crate)],
    ["Section", thing.section && breakable(thing.section)],
    ["Cause", thing.cause && linkTo(thingsByKey.get(`cause:${thing.cause}`), thing.cause)],
    [thing.kind === "instance" ? "Instance of" : "Part of", item && linkTo(item)],
    ["Also inlined", inlined && linkTo(inlined, `${count(inlined.bytes, "byte")} in ${count(inlined.holders.length, "function")}`)],
    ["Also not inlined", called && linkTo(called, count(called.bytes, "byte"))],
  ]);
}

/** @type {(cause: Thing) => HTMLElement} */
function causeItems({ parts, bytes }) {
  const listed = sum(parts, (it) => it.bytes);
  const remark = listed === bytes ? "" : `An item is listed under the cause of most of its bytes, so these add up to ${number(listed)} and not ${number(bytes)}.`;
  return section("items", count(parts.length, "item"), remark, parts.length > 0 && thingTable(parts, "Function or data", { first: 15 }));
}

/** Names are whole here, since instances may differ in any type argument. @type {(item: Thing) => Content} */
function instancesSection({ parts }) {
  if (!parts.length) return false;
  const title = parts[0].kind === "constant" ? "Constant" : "Instance";
  const columns = [...sizeColumns(parts), mainColumn(title, (it) => it.name, (it) => link({ show: it.key }, breakable(it.name)))];
  return section("instances", `${title}s`, "", table(parts, columns));
}

/** @type {(thing: Thing) => Content} */
function inlinedSection(thing) {
  const holdersOf = new Map();
  for (const { inlined, holder } of inlinedIn(thing)) addTo(holdersOf, inlined, holder);
  const rows = [...holdersOf].map(([inlined, holders]) => ({ ...holders[0], thing: inlined, bytes: sum(holders, (it) => it.bytes) }));
  return rows.length > 0 && section("inlined", "Inlined in it", "", inliningTable(rows, "Function"));
}

/** @type {(inlined: Thing) => HTMLElement} */
function holdersSection({ holders }) {
  return section("holders", "Where it is inlined", "", inliningTable(holders.map((it) => ({ ...it, thing: thingWithId(it.id) })), "Holder"));
}

/** @type {(rows: (Holder & {thing: Thing})[], title: string) => HTMLElement} */
function inliningTable(rows, title) {
  const name = mainColumn(title, (it) => it.thing.name, (it) => [linkTo(it.thing), below(it.file && `inlined at ${placeOf(it)}`)]);
  return table(rows.sort((a, b) => b.bytes - a.bytes), [numberColumn("Flash", (it) => it.bytes), name], { words: placeOf });
}
