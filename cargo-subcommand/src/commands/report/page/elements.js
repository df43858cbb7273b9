// The small parts that every view is made of.

/** @typedef {Node|string|false|undefined} Content What is false or undefined is left out. */

/**
 * Strings become text nodes, so nothing in a report is ever read as HTML.
 * @type {(tag: string, properties: object, ...children: (Content|Content[])[]) => HTMLElement}
 */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

/** @type {(id: string) => HTMLElement} */
const byId = (id) => document.getElementById(id);

/** @type {(...children: (Content|Content[])[]) => HTMLElement} */
const faint = (...children) => element("span", { className: "faint" }, ...children);

/** A name or a path, which wraps between its parts where it can. @type {(text: string) => HTMLElement} */
function breakable(text) {
  const longestPart = 20;
  const parts = text.split(/(?<=::|\/)/).flatMap((part) => (part.length > longestPart ? part.split(/(?<=[^_][_<]|\D\.)/) : [part]));
  return element("span", { className: "name" }, parts.flatMap((part) => [element("wbr", {}), part]).slice(1));
}

/** What is in backticks becomes code. @type {(text: string) => Content[]} */
const prose = (text) => text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));

/** @type {(part: number, whole: number) => HTMLElement} */
function meter(part, whole) {
  const fill = element("span", {});
  fill.style.width = percent(Math.min(part, whole), whole);
  return element("span", { className: "meter" }, fill);
}

/** A row without a value is left out. @type {(rows: [string, Content][]) => HTMLElement[]} */
const facts = (rows) => rows.filter(([, value]) => value).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));

/** Its heading can take the focus. @type {(id: string, title: string, remark: string, ...children: (Content|Content[])[]) => HTMLElement} */
function section(id, title, remark, ...children) {
  const heading = element("h2", { tabIndex: -1 }, title);
  return element("section", { id }, heading, remark && element("p", { className: "remark" }, prose(remark)), ...children);
}

/** Side by side where there is room. @type {(className: string, ...sections: Content[]) => HTMLElement} */
const pair = (className, ...sections) => element("div", { className: `pair ${className}` }, sections);

/**
 * Fills `list` with `first` rows and makes a button for more, so that any number of rows stays quick.
 * @type {<T>(list: HTMLElement, first: number, draw: (row: T) => HTMLElement) => {more: HTMLElement, show: (rows: T[]) => void}}
 */
function pager(list, first, draw) {
  const mostAtOnce = 500, more = element("button", { className: "more" });
  let rows = [];
  const add = (amount) => {
    const added = rows.slice(list.children.length, list.children.length + amount).map(draw);
    list.append(...added);
    const left = rows.length - list.children.length;
    Object.assign(more, { hidden: !left, textContent: `Show more (${number(left)} left)` });
    return added;
  };
  // The button may go, so the focus moves to what it has brought.
  more.onclick = () => Object.assign(add(Math.min(4 * list.children.length, mostAtOnce))[0], { tabIndex: -1 }).focus();
  const show = (all) => {
    rows = all;
    list.replaceChildren();
    add(rows.length <= first + 2 ? rows.length : first);
  };
  return { more, show };
}

/** @type {<T>(className: string, rows: T[], first: number, draw: (row: T) => Content|Content[]) => HTMLElement} */
function pagedList(className, rows, first, draw) {
  const list = element("ul", { className });
  const { more, show } = pager(list, first, (row) => element("li", {}, draw(row)));
  show(rows);
  return element("div", {}, list, more);
}
