// Numbers and names as text.

const NUMBERS = new Intl.NumberFormat("en");
const LONGEST_NAME = 100;

/** @type {(value: number) => string} */
const number = (value) => NUMBERS.format(value);

/** @type {(value: number) => string} */
const signed = (value) => (value > 0 ? "+" : value < 0 ? "−" : "") + number(Math.abs(value));

/** @type {(part: number, whole: number) => string} */
const percent = (part, whole) => `${((100 * part) / Math.max(whole, 1)).toFixed(1)}%`;

/** @type {(amount: number, noun: string) => string} */
const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @type {<T>(rows: T[], value: (row: T) => number) => number} */
const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);

/** Empty if the file is unknown. @type {(row: {file?: string, line?: number}) => string} */
const placeOf = ({ file, line }) => (file && line ? `${file}:${line}` : (file ?? ""));

/** @type {(things: Thing[]) => string} */
function flashAndRam(things) {
  const [flash, ram] = [sum(things, (it) => it.bytes), sum(things, (it) => it.ramBytes)];
  if (!ram) return `${count(flash, "byte")} of flash`;
  return flash ? `${count(flash, "byte")} of flash and ${number(ram)} of RAM` : `${count(ram, "byte")} of RAM`;
}

/**
 * As in the text report, first the type arguments lose their modules, and then the name loses its middle.
 * @type {(name: string) => string}
 */
function shortName(name) {
  if (name.length <= LONGEST_NAME) return name;
  // The brackets at the start of a method's name hold its type, which keeps its path.
  let depth = 0, outer = Number(name.startsWith("<"));
  const letters = [...name.replace(/->|[<>]|[\p{L}\p{N}_{#}]+(::(?!\{))?/gu, (token, isModule) => {
    if (token === "<") depth += 1;
    if (token === ">") outer = Math.min(outer, --depth);
    // A closure is known only by the function that it is in.
    return isModule && depth > outer ? "" : token;
  })];
  const start = Math.floor((LONGEST_NAME * 2) / 3);
  if (letters.length > LONGEST_NAME) letters.splice(start, letters.length - LONGEST_NAME + 1, "…");
  return letters.join("");
}
