// Tables that sort and filter any number of rows.

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: any) => string|number} value What it is sorted by. The filter looks in that of the main column.
 * @property {(row: any) => Content|Content[]} cell
 * @property {"number"|"main"|"share"} role The main column takes the width that the others leave.
 */

/** @type {(title: string, value: (row: any) => number, cell?: Column["cell"]) => Column} */
const numberColumn = (title, value, cell = (row) => number(value(row))) => ({ title, value, cell, role: "number" });

/** @type {(title: string, value: (row: any) => string, cell?: Column["cell"]) => Column} */
const mainColumn = (title, value, cell = (row) => breakable(value(row))) => ({ title, value, cell, role: "main" });

/** A bar is full at `largest`. @type {(value: (row: any) => number, whole: number, largest?: number) => Column} */
function shareColumn(value, whole, largest = whole) {
  return { title: "Share", value, role: "share", cell: (row) => [meter(value(row), largest), element("span", {}, percent(value(row), whole))] };
}

/** @type {(query: string) => string[]} */
const termsOf = (query) => query.toLowerCase().split(/\s+/).filter(Boolean);

/**
 * The rows keep their order until a title is chosen. `words` gives more text for the filter to look in.
 * @type {(rows: any[], columns: Column[], options?: {first?: number, hasFilter?: boolean, words?: (row: any) => string}) => HTMLElement}
 */
function table(rows, columns, { first = 10, hasFilter = rows.length > Math.max(first + 2, 20), words } = {}) {
  const body = element("tbody", {}), tally = element("span", { className: "faint tally", role: "status" });
  const filter = element("input", { type: "search", placeholder: "Filter this list", ariaLabel: "Filter this list", oninput: () => draw() });
  const drawRow = (row) => element("tr", {}, columns.map((column) => element("td", { className: column.role }, column.cell(row))));
  const { more, show } = pager(body, first, drawRow);
  let texts, sortedBy, sign;

  function draw() {
    const terms = termsOf(filter.value), main = columns.find((it) => it.role === "main");
    if (terms.length) texts ??= rows.map((row) => `${main.value(row)}\n${words?.(row) ?? ""}`.toLowerCase());
    const found = rows.filter((_, index) => terms.every((term) => texts[index].includes(term)));
    const order = (a, b) => (a < b ? -sign : a > b ? sign : 0);
    show(sortedBy ? found.sort((a, b) => order(sortedBy.value(a), sortedBy.value(b))) : found);
    tally.textContent = terms.length ? `${number(found.length)} of ${number(rows.length)}` : count(rows.length, "row");
    columns.forEach((column, index) => (heads[index].ariaSort = column !== sortedBy ? null : sign < 0 ? "descending" : "ascending"));
  }

  const heads = columns.map((column) => {
    const onclick = () => {
      [sign, sortedBy] = [column === sortedBy ? -sign : column.role === "main" ? 1 : -1, column];
      draw();
    };
    return element("th", { className: column.role, scope: "col" }, element("button", { onclick }, column.title));
  });
  draw();
  const grid = element("table", {}, element("thead", {}, element("tr", {}, heads)), body);
  return element("div", { className: "list" }, hasFilter && element("div", { className: "filter" }, filter, tally), grid, more);
}
