/** @typedef {{function: string, inlined?: string, file?: string, line?: number}} Site */
/** @typedef {{title: string, value: (row: object) => string|number, cell?: (row: object) => Node, className?: string}} Column */

const placeOf = (/** @type {Site} */ site) => (site.file ? ` ${site.file}:${site.line}` : "") + (site.inlined ? `, inlined in ${site.function}` : "");
const nameOf = (/** @type {Site} */ site) => site.inlined ?? site.function;

/** The first site, and the rest once it is opened. @returns {HTMLElement} */
function siteList(/** @type {{sites: Site[]}} */ { sites }) {
  const line = (/** @type {string} */ tag, /** @type {Site} */ site) => element(tag, {}, nameOf(site), element("span", { className: "place" }, placeOf(site)));
  const list = element("details", {}, ...sites.slice(0, 1).map((site) => line("summary", site)));
  list.addEventListener("toggle", () => sites.slice(1).forEach((site) => list.append(line("div", site))), { once: true });
  return list;
}

/** Fills a section's table. It holds a page of rows at a time, so that any number stay quick. */
function drawTable(/** @type {HTMLElement} */ section, /** @type {object[]} */ rows, /** @type {Column[]} */ columns) {
  const page = 25, [search, more] = ["input", ".more"].map((selector) => section.querySelector(selector));
  const words = (/** @type {object} */ row) => [...columns.map((column) => column.value(row)), ...row.sites.map((site) => nameOf(site) + placeOf(site))];
  const entries = rows.map((row) => ({ row, text: words(row).join("\n").toLowerCase() }));
  let shown = page, sorted = columns[0], sign = -1;

  function draw() {
    const terms = search.value.toLowerCase().split(/\s+/);
    const order = (/** @type {string|number} */ a, /** @type {string|number} */ b) => (a < b ? -sign : a > b ? sign : 0);
    const found = entries.filter(({ text }) => terms.every((term) => text.includes(term))).map(({ row }) => row);
    found.sort((a, b) => order(sorted.value(a), sorted.value(b)));
    const cell = (/** @type {object} */ row, /** @type {Column} */ { value, cell, className = "" }) =>
      element("td", { className }, cell?.(row) ?? (className === "number" ? number(value(row)) : value(row)));
    section.querySelector("tbody").replaceChildren(...found.slice(0, shown).map((row) => element("tr", {}, ...columns.map((column) => cell(row, column)))));
    section.querySelector(".count").textContent = `${number(found.length)} of ${number(rows.length)}`;
    more.hidden = found.length <= shown;
    columns.forEach((column, place) => (heads[place].ariaSort = column !== sorted ? null : sign < 0 ? "descending" : "ascending"));
  }

  const heads = columns.map((column) => {
    const onclick = () => {
      [sign, sorted] = [column === sorted ? -sign : column.className === "number" ? -1 : 1, column];
      draw();
    };
    return element("th", { className: column.className ?? "" }, element("button", { onclick }, column.title));
  });
  section.querySelector("thead").append(element("tr", {}, ...heads));
  search.oninput = () => { shown = page; draw(); };
  more.onclick = () => { shown *= 4; draw(); };
  section.hidden = !rows.length;
  draw();
}
