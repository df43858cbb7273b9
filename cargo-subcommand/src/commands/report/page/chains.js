// What `cargo outline why` answers.

const FEW_CHAINS = 3;

/** @type {(name: HTMLElement, ...how: (Content|Content[])[]) => HTMLElement} */
const chainStep = (name, ...how) => element("li", {}, name, element("div", { className: "faint below" }, ...how));

/** @type {(start: number, uses: Use[], last?: HTMLElement) => HTMLElement} */
function chain(start, uses, last) {
  const steps = uses.map((use) => {
    const inlined = use.inlined && [" in the inlined ", linkToInlined(use.inlined)];
    return chainStep(linkTo(thingWithId(use.used)), use["is-call"] ? "called" : "used", at(use), inlined);
  });
  const first = chainStep(linkTo(thingWithId(start)), report["entry-points"].includes(start) && "entry point");
  return element("ol", { className: "chain" }, first, steps, last);
}

/** @type {(remark: string, ...children: Content[]) => HTMLElement} */
const whySection = (remark, ...children) => section("why", "Why it is in the program", remark, ...children);

/** The section of the chains, and that of what would go with it. @type {(thing: Thing) => Content[]} */
function whyAndKept(thing) {
  const unknown = "This report does not tell what uses each function. That needs an ELF or WebAssembly program from `cargo outline build`.";
  if (!report["entry-points"].length) return [whySection(unknown)];
  if (thing.holders) return [whyInlined(thing)];
  const { entries, chainTo, kept } = why(thing.ids);
  const isEntryPoint = report["entry-points"].some((id) => thing.ids.includes(id));
  const remarks = [
    isEntryPoint && `It ${thing.kind === "cause" ? "has" : "is"} an entry point: the processor, a loader or the linker script keeps it.`,
    entries.length > 0 && `The shortest chain from an entry point, for ${entries.length > 1 ? `each of its ${number(entries.length)} uses` : "its one use"}.`,
  ];
  const chains = pagedList("chains", entries, FEW_CHAINS, (last) => {
    const uses = chainTo(last);
    return chain(uses[0].user, uses);
  });
  const reason = whySection(remarks.filter(Boolean).join(" ") || "No use of it is known.", chains);
  return [reason, thing.ids.length > 0 && keptSection(thing, kept)];
}

/** @type {(thing: Thing, ids: number[]) => HTMLElement} */
function keptSection(thing, ids) {
  const kept = ids.map(thingWithId).sort((a, b) => b.bytes - a.bytes || b.ramBytes - a.ramBytes);
  const lost = element("b", {}, flashAndRam([...thing.ids.map(thingWithId), ...kept]));
  const others = kept.length ? `, with the ${count(kept.length, "item")} that only it uses.` : ". All that it uses has other users.";
  const sentence = element("p", { className: "verdict" }, "Without it, the program would lose ", lost, others);
  return section("kept", "What would go with it", "", sentence, kept.length > 0 && thingTable(kept, "Would go with it"));
}

/** @type {(inlined: Thing) => HTMLElement} */
function whyInlined(inlined) {
  const chains = pagedList("chains", inlined.holders, FEW_CHAINS, (holder) => {
    const { entries, chainTo } = why([holder.id]), uses = chainTo(entries[0]);
    return chain(uses[0]?.user ?? holder.id, uses, chainStep(linkTo(inlined), `${count(holder.bytes, "byte")} inlined`, at(holder)));
  });
  return whySection("The shortest chain from an entry point, for each function that it is inlined in.", chains);
}
