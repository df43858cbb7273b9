const [report, reasons, kinds] = JSON.parse(document.getElementById("data").textContent);

document.title = `${report.program}: cargo outline report`;
document.getElementById("program").textContent = report.program;
const totals = [
  ["Flash", report["flash-bytes"]],
  ["Static RAM", report["ram-bytes"]],
  ["Saved by sharing, about", report.groups.reduce((sum, group) => sum + group["saved-bytes"], 0)],
];
document.getElementById("totals").append(...totals.map(([name, bytes]) => element("div", {}, element("dt", {}, name), element("dd", {}, `${number(bytes)} B`))));
document.getElementById("notes").append(...report.notes.map((note) => element("p", {}, note)));

/** @type {Map<string, Part>} */
const crates = new Map(report.crates.map((crate) => [crate.name, { ...crate, children: [] }]));
for (const { name, crate, bytes, instances } of report.items) {
  const children = instances.length > 1 ? instances.map((instance) => ({ ...instance, children: [] })) : [];
  crates.get(crate)?.children.push({ name, bytes, children });
}
drawTreemap([{ name: report.program, bytes: report["flash-bytes"], children: [...crates.values()] }]);

/** @type {Column[]} */
const siteColumns = [
  { title: "Sites", value: (row) => row.sites.length, className: "number" },
  { title: "Where", value: (row) => row.sites.slice(0, 1).map(nameOf).join(), cell: siteList, className: "wide" },
];
drawTable(document.getElementById("groups"), report.groups, [
  { title: "Saved", value: (group) => group["saved-bytes"], className: "number" },
  { title: "Size", value: (group) => group.bytes, className: "number" },
  { title: "Name", value: (group) => group.name },
  { title: "Kind", value: (group) => `${kinds[group.kind]}s`, className: "short" },
  ...siteColumns,
]);
drawTable(document.getElementById("repeats"), report.repeats, [
  { title: "Repeated", value: (repeat) => repeat.bytes, className: "number" },
  { title: "Why", value: (repeat) => reasons[repeat.reason][0] },
  { title: "What could help", value: (repeat) => reasons[repeat.reason][1] },
  ...siteColumns,
]);
