// Why the flash is used, and what would save some.

/** @type {() => Content} */
function causesSection() {
  const bytes = (cause) => cause.bytes;
  const columns = [numberColumn("Flash", bytes), mainColumn("Cause", (it) => it.name, (it) => linkTo(it)), shareColumn(bytes, program.bytes, Math.max(...causes.map(bytes)))];
  return causes.length > 0 && section("causes", "Bytes by cause", "They add up to the flash. Choose one for its items.", table(causes, columns, { first: Infinity }));
}

/** @type {() => Content} */
function adviceSection() {
  const steps = report.advice.toSorted((a, b) => b.bytes - a.bytes).map(adviceEntry);
  const remark = "Each step is reckoned alone, so their savings overlap.";
  return steps.length > 0 && section("advice", "What would save the most", remark, element("ol", { className: "advice" }, steps));
}

/** @type {(advice: {bytes: number, basis: string, title: string, how: string, price: string, sites?: Site[]}) => HTMLElement} */
function adviceEntry({ bytes, basis, title, how, price, sites }) {
  const worth = element("div", { className: "worth" }, element("b", {}, `${number(bytes)} B`), element("span", { className: "faint" }, basis));
  const cost = element("p", { className: "faint" }, "Price: ", prose(price));
  return element("li", {}, worth, element("div", {}, element("h3", {}, prose(title)), element("p", {}, prose(how)), sites && siteList(sites, 5), cost));
}
