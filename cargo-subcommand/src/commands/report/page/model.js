// The report, and everything in it that can be found, drawn or asked about.

/**
 * @typedef {object} Thing
 * @property {string} kind As a word for the reader.
 * @property {string} name
 * @property {string} key What a link knows it by. It is made of the name, so that it outlasts a new build.
 * @property {string} [path] That of an item, without type arguments.
 * @property {number} bytes Of flash.
 * @property {number} ownBytes Those that its tile has: all but what is inlined in it.
 * @property {number} ramBytes
 * @property {number[]} ids What `uses` and `holders` know it by.
 * @property {Thing[]} parts The program's crates, a crate's items, an item's instances or a cause's items.
 * @property {Thing} [parent]
 * @property {Thing} [crate]
 * @property {string} [section]
 * @property {string} [cause]
 * @property {string} [file]
 * @property {number} [line]
 * @property {string[]} [strings] Those that lie in a function's own bytes.
 * @property {Holder[]} [holders] Those of an inlined function.
 */
/** @typedef {{id: number, bytes: number, file?: string, line?: number}} Holder */

const [report, reasons, groupKinds] = JSON.parse(byId("data").textContent);
for (const list of ["causes", "advice", "inlined", "regions", "statics", "handlers", "entry-points", "uses", "passes"]) report[list] ??= [];

/** @type {Map<string, Thing>} */
const thingsByKey = new Map();
/** @type {Map<number, Thing>} */
const thingsById = new Map();
/** What is inlined in each instance. @type {Map<number, {inlined: Thing, holder: Holder}[]>} */
const inlinedById = new Map();
/** @type {Map<string, number>} */
const namesakes = new Map();

/** @type {<K, V>(map: Map<K, V[]>, key: K, value: V) => void} */
function addTo(map, key, value) {
  if (map.has(key)) map.get(key).push(value);
  else map.set(key, [value]);
}

/** @type {(kind: string, name: string, fields?: Partial<Thing>) => Thing} */
const newThing = (kind, name, fields) => ({ kind, name, bytes: 0, ownBytes: 0, ramBytes: 0, ids: [], parts: [], ...fields });

/** @type {(kind: string, name: string, fields?: Partial<Thing>) => Thing} */
function addThing(kind, name, fields) {
  const thing = newThing(kind, name, fields), key = `${kind}:${name}`;
  const place = (namesakes.get(key) ?? 0) + 1;
  namesakes.set(key, place);
  thing.key = place === 1 ? key : `${place}:${key}`;
  thingsByKey.set(thing.key, thing);
  thing.parent?.parts.push(thing);
  return thing;
}

const program = newThing("program", report.program, { bytes: report["flash-bytes"], ownBytes: report["flash-bytes"] });

/** @type {(name: string) => Thing} */
const crateNamed = (name) => thingsByKey.get(`crate:${name}`) ?? addThing("crate", name, { parent: program });

/** @type {(id: number) => Thing} */
const thingWithId = (id) => thingsById.get(id) ?? newThing("other", "[unnamed]");

/** @type {(thing: Thing) => {inlined: Thing, holder: Holder}[]} */
const inlinedIn = (thing) => thing.ids.flatMap((id) => inlinedById.get(id) ?? []);

/** @type {(row: object) => void} */
function addInlined({ name, crate: crateName, bytes, file, line, holders }) {
  const crate = crateNamed(crateName);
  const inlined = addThing("inlined", name, { bytes, ownBytes: bytes, parent: crate, crate, file, line, holders });
  for (const holder of holders) addTo(inlinedById, holder.id, { inlined, holder });
}

/** @type {(row: object) => void} */
function addItem(row) {
  const { kind = "item", bytes, instances, section, cause, file, line } = row, crate = crateNamed(row.crate);
  const idsOf = (rows) => rows.flatMap((it) => it.id ?? []), common = { crate, section, cause, file, line };
  const isData = kind === "constants" || kind === "other";
  // An item and its only instance are one, unless that is a constant with a text of its own.
  const isSingle = instances.length === 1 && (!isData || instances[0].name === row.name);
  const ownBytes = bytes - (row["inlined-bytes"] ?? 0);
  const item = addThing(kind, isSingle ? instances[0].name : row.name, { ...common, path: row.name, bytes, ownBytes, parent: crate, ids: idsOf(instances) });
  for (const instance of isSingle ? [] : instances) {
    const part = addThing(isData ? "constant" : "instance", instance.name, { ...common, bytes: instance.bytes, parent: item, ids: idsOf([instance]) });
    part.ownBytes = part.bytes - sum(inlinedIn(part), (it) => it.holder.bytes);
  }
  for (const thing of isSingle ? [item] : item.parts) thing.ids.forEach((id) => thingsById.set(id, thing));
  for (const { id, strings } of instances) if (strings && thingsById.has(id)) thingsById.get(id).strings = strings;
  const ofCause = thingsByKey.get(`cause:${cause}`);
  ofCause?.parts.push(item);
  item.ids.forEach((id) => ofCause?.ids.push(id));
}

/** A static with a first value is an item in flash as well. @type {(row: object) => {name: string, bytes: number, thing: Thing}} */
function addStatic({ name, crate, section, bytes, id }) {
  const thing = thingsById.get(id) ?? addThing("static", name, { crate: crateNamed(crate), section, ids: id === undefined ? [] : [id] });
  thing.ids.forEach((it) => thingsById.set(it, thing));
  if (thing.name !== name) thing.path ??= name;
  thing.ramBytes += bytes;
  if (thing.parent?.path) thing.parent.ramBytes += bytes;
  return { name, bytes, thing };
}

const causes = report.causes.filter((it) => it.bytes > 0).map(({ name, bytes }) => addThing("cause", name, { bytes }));
// A report may list a crate's bytes and none of its items.
report.crates.forEach(({ name, bytes }) => Object.assign(crateNamed(name), { bytes, ownBytes: bytes }));
report.inlined.forEach(addInlined);
report.items.forEach(addItem);
const statics = report.statics.map(addStatic);
