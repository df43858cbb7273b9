// What this tool has done, and what it has left.

const savedBySharing = sum(report.groups, (group) => group["saved-bytes"]);

/** @type {(row: {sites: Site[]}) => string} */
const wordsOfSites = (row) => row.sites.map(siteWords).join("\n");

/** @type {() => Content} */
function passesSection() {
  const change = (title, field) => numberColumn(title, (it) => -it[field], (it) => signed(-it[field]));
  const columns = [mainColumn("Pass", (it) => it.name), change("Instructions", "removed-instructions"), change("Data bytes", "removed-data-bytes")];
  const passes = report.passes.filter((it) => it["removed-instructions"] || it["removed-data-bytes"]), idle = report.passes.length - passes.length;
  const remark = `What each changed in the IR.${idle ? ` ${number(idle)} more changed neither number.` : ""}`;
  return passes.length > 0 && section("passes", "Passes", remark, table(passes, columns, { first: 20 }));
}

/** @type {() => Content} */
function groupsSection() {
  const cell = (group) => [linkToFunction(group.name), foldedSites(count(group.sites.length, groupKinds[group.kind]), group.sites)];
  const columns = [numberColumn("Saved", (it) => it["saved-bytes"]), numberColumn("Size", (it) => it.bytes), mainColumn("Shared copy", (it) => it.name, cell)];
  const remark = `${count(report.groups.length, "group")}, saving about ${count(savedBySharing, "byte")}.`;
  return report.groups.length > 0 && section("groups", "Shared", remark, table(report.groups, columns, { first: 5, words: wordsOfSites }));
}

/** @type {() => Content} */
function repeatsSection() {
  const explanation = (repeat) => repeat.protection ?? reasons[repeat.reason].explanation;
  const cell = (repeat) => {
    const [site] = repeat.sites, name = site && (site.inlined ? linkToInlined(site.inlined) : linkToFunction(site.function));
    const words = element("p", {}, prose(explanation(repeat)), " ", faint(prose(reasons[repeat.reason].advice)));
    return [name, words, foldedSites(`${number(repeat.sites.length)} copies`, repeat.sites)];
  };
  const columns = [numberColumn("Bytes", (it) => it.bytes), mainColumn("Repeat, and why it stays", explanation, cell)];
  return report.repeats.length > 0 && section("repeats", "Not shared", "The largest repeats.", table(report.repeats, columns, { first: 3, words: wordsOfSites }));
}
