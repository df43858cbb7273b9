// Finds anything by words of its name, its text or its file.

/** Made at the first search, the largest first. @type {{thing: Thing, names: string[], text: string}[]|undefined} */
let searchIndex;

/** What has the query as its name or its end comes first, and what matches only by its file or a string in it last. @type {(query: string) => Thing[]} */
function search(query) {
  searchIndex ??= [...thingsByKey.values()].sort((a, b) => Math.max(b.bytes, b.ramBytes) - Math.max(a.bytes, a.ramBytes)).map((thing) => {
    const names = [thing.name, thing.path ?? ""].map((it) => it.toLowerCase());
    return { thing, names, text: `${names.join("\n")}\n${[thing.file, ...(thing.strings ?? [])].join("\n").toLowerCase()}` };
  });
  const terms = termsOf(query), whole = terms.join(" "), end = `::${whole}`, ranks = [[], [], [], []];
  for (const { thing, names, text } of searchIndex) {
    if (!terms.every((term) => text.includes(term))) continue;
    const tests = [(it) => it === whole, (it) => it.endsWith(end), (it) => terms.every((term) => it.includes(term)), () => true];
    ranks[tests.findIndex((test) => names.some(test))].push(thing);
  }
  return ranks.flat();
}

/** @type {(query: string) => HTMLElement} */
function searchView(query) {
  const found = search(query), title = found.length ? count(found.length, "result") : "Nothing found";
  const remark = found.length ? "" : "No function, constant, static or crate has all of these words. A long string is known by its start only.";
  return section("results", title, remark, found.length > 0 && thingTable(found, "Name", { first: 25, hasFilter: false }));
}
