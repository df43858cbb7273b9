// RAM, the stack and the sections.

/** @type {() => Content} */
function ramSection() {
  if (!report.regions.length && !statics.length) return false;
  const bytes = (row) => row.bytes;
  const name = mainColumn("Static", (it) => it.name, (it) => [linkTo(it.thing, it.name), below(it.thing.section)]);
  const list = statics.length > 0 && table(statics, [numberColumn("RAM", bytes), name, shareColumn(bytes, report["ram-bytes"], statics[0].bytes)]);
  const regions = element("div", { className: "regions" }, report.regions.map(regionEntry));
  return section("ram", "RAM", "How full each memory region is, and the statics by size.", regions, list);
}

/** @type {(region: {name: string, "used-bytes": number, "size-bytes": number}) => HTMLElement} */
function regionEntry({ name, "used-bytes": used, "size-bytes": size }) {
  const rest = used > size ? `${number(used - size)} too many` : `${number(size - used)} free`;
  const title = element("div", {}, element("b", {}, breakable(name)), ` ${percent(used, size)} full`);
  return element("div", { className: used > size ? "over" : "" }, title, meter(used, size), faint(`${number(used)} of ${count(size, "byte")}, ${rest}`));
}

/** @type {() => Content} */
function stackSection() {
  const remarksOn = (handler) => [
    handler["is-entry-point"] && "the entry point",
    handler["stack-through-pointer"] && `up to ${number(handler["stack-through-pointer"])} through a pointer`,
    handler.recurses && "with one level of a recursion",
  ].filter(Boolean).join(", ");
  const cost = (title, field) => numberColumn(title, (it) => it.outlined[field], (it) => {
    return [it.stock && faint(`${number(it.stock[field])} → `), number(it.outlined[field])];
  });
  const name = mainColumn("Entry point or handler", (it) => it.name, (it) => [linkToFunction(it.name), below(remarksOn(it))]);
  const columns = [name, cost("Stack bytes", "stack-bytes"), cost("Shared calls", "shared-calls")];
  const builds = report.handlers.some((it) => it.stock) ? "Stock → outlined" : "In the outlined build";
  const remark = `${builds}: the stack on the deepest chain of calls, and the calls to shared code.`;
  return report.handlers.length > 0 && section("stack", "Stack", remark, table(report.handlers, columns));
}

/** @type {() => Content} */
function sectionsSection() {
  const flash = (row) => row["flash-bytes"];
  const columns = [mainColumn("Section", (it) => it.name), numberColumn("Flash", flash), numberColumn("RAM", (it) => it["ram-bytes"])];
  return report.sections.length > 0 && section("sections", "Sections", "In the order of the file.", table(report.sections, columns, { first: 20 }));
}
