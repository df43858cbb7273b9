// What keeps instances in the program, and what they keep there. It follows `Report::why`.

/** @typedef {{user: number, used: number, "is-call"?: boolean, inlined?: string, file?: string, line?: number}} Use */

/** @type {Map<number, Use[]>} */
const usesByUser = new Map();
report.uses.forEach((use) => addTo(usesByUser, use.user, use));

/**
 * `entries` has the use by each user, the nearest to an entry point first. `chainTo` gives the shortest
 * chain that ends in one of them. `kept` has each other instance or static that only `ids` keep.
 * @type {(ids: number[]) => {entries: Use[], chainTo: (last: Use) => Use[], kept: number[]}}
 */
function why(ids) {
  const asked = new Set(ids);
  /** @type {Map<number, {by?: Use, depth: number}>} */
  const reached = new Map(report["entry-points"].map((id) => [id, { depth: 0 }]));
  // A map's iterator visits what is added on the way, which makes it the queue.
  for (const [user, { depth }] of reached) {
    if (asked.has(user)) continue;
    for (const use of usesByUser.get(user) ?? []) if (!reached.has(use.used)) reached.set(use.used, { by: use, depth: depth + 1 });
  }

  const entries = report.uses.filter(({ user, used }) => asked.has(used) && !asked.has(user) && reached.has(user));
  entries.sort((a, b) => reached.get(a.user).depth - reached.get(b.user).depth);
  const chainTo = (last) => {
    const chain = [];
    for (let use = last; use; use = reached.get(use.user).by) chain.push(use);
    return chain.reverse();
  };
  const kept = new Set();
  for (const { user, used } of report.uses) for (const id of [user, used]) if (!reached.has(id) && !asked.has(id)) kept.add(id);
  return { entries, chainTo, kept: [...kept] };
}
