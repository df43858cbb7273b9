// The totals, and the overview's sections in their order.

/** @type {() => void} */
function drawOverview() {
  byId("program").textContent = report.program;
  byId("totals").append(...facts([
    ["Flash", `${number(report["flash-bytes"])} B`],
    ["Static RAM", `${number(report["ram-bytes"])} B`],
    ["Sharing saves about", report.groups.length > 0 && `${number(savedBySharing)} B`],
  ]));

  const contents = element("nav", { id: "contents", ariaLabel: "Contents" });
  byId("overview").append(element("div", {},
    contents,
    report.notes.map((note) => element("p", { className: "note" }, prose(note))),
    pair("uneven", causesSection(), adviceSection()),
    treemapSection(),
    pair("even", ramSection(), stackSection()),
    pair("even", sectionsSection(), passesSection()),
    groupsSection(),
    repeatsSection(),
  ));
  const titles = { causes: "Causes", advice: "Advice", treemap: "Treemap" };
  for (const { id, firstChild } of byId("overview").querySelectorAll("section")) contents.append(link({ at: id }, titles[id] ?? firstChild.textContent));
}
