// Uses the pages that page.rs has written to the current folder. Its argument is the markup in hostile.html.

import { deepEqual as equal, match, ok } from "node:assert/strict";

import { click, close, errors, inPage, open, press, setWidth, texts, travel } from "./browser.mjs";
import { layoutFaults } from "./faults.mjs";

const [, , HOSTILE] = process.argv;

const shows = async (selector, expected) => equal(await texts(selector), expected);
const first = async (selector) => (await texts(selector))[0];
const isWellLaidOut = async () => equal(await inPage(layoutFaults), []);
const visit = (hash) => inPage((hash) => new Promise((resolve) => {
  addEventListener("hashchange", () => resolve(), { once: true });
  location.hash = hash;
}), hash);
const find = (words) => press("/", ...words);

async function overview() {
  await shows("h2", ["Bytes by cause", "What would save the most", "Where the flash is", "RAM", "Stack", "Sections", "Passes", "Shared", "Not shared"]);
  await shows("#causes tbody tr", ["2,400 floats 39.3%", "3,702 the rest 60.7%"]);
  await shows("#advice code", ["u32"]);
  await shows("#advice .sites li", [
    "core::cmp::clamp at src/motor.rs:12, inlined in app::motor::step::<u8> (3 times)",
    "hal::uart::Uart<T>::write_all_and_wait_until_the_line_is_idle::<Uart0, Channel3>",
  ]);
  await shows(".regions", ["RAM 25.0% full 1,024 of 4,096 bytes, 3,072 free"]);
  await shows("#stack tbody tr", [
    "Reset the entry point, with one level of a recursion 1,360 → 1,240 0 → 108",
    "app::TIMER0 up to 1,200 through a pointer 16 0",
  ]);
  await shows("#passes tbody tr", ["formatting −2,113 +8"]);
  match((await texts("#repeats td p")).join("\n"), /^It is in exclude\..*\nIt may run in a tight loop/);
  await click("#groups summary", "2 regions");
  await isWellLaidOut();
  await click("#causes a", "floats");
  await shows("#items td a", ["core::num::flt2dec::strategy::dragon::format_exact"]);
  await travel(-1);
}

async function treemapByKeyboard() {
  await click("#contents a", "Treemap");
  await shows(".tile > .label .size", ["3,000 B", "2,302 B", "800 B"]);
  await press("Enter");
  await shows("#crumbs li", ["motor", "core"]);
  await shows(".tile > .label .size", ["2,400 B", "600 B, inlined"]);
  await press("Escape", "Tab");
  await shows("#caption", ["app 2,302 bytes, 37.7% of flash · crate"]);
  ok(await inPage(() => getComputedStyle(document.activeElement).outlineStyle === "solid"), "the focus cannot be seen");
  await press("Enter");
  // They add up to the crate, without what is inlined, and the last is too small to draw.
  await shows("#tiles td:first-child", ["1,000", "600", "400", "150", "90", "40", "20", "2"]);
  await isWellLaidOut();
  await press("Tab", "Tab", "Tab");
  await shows("#caption b", ["app::configuration::persistent_storage::load_calibration_or_fall_back_to_the_defaults"]);
  await click("a.tile", "step");
  await shows(".tile > .label .size", ["600 B", "400 B"]);
  await press("ArrowRight", "ArrowDown", "Enter");
  await shows(":focus", ["app::motor::step::<u16>"]);

  await travel(-1);
  await shows("#crumbs li", ["motor", "app", "app::motor::step"]);
  await shows(":focus .size", ["400 B"]);
  await travel(-1);
  await shows("#crumbs li", ["motor", "app"]);
  await shows(":focus > .label .size", ["1,000 B"]);
  await travel(1);
  await click("#crumbs a", "motor");
  await shows(":focus > .label", ["app 2,302 B"]);
}

async function searchAndDetails() {
  await find("LOG_speed");
  await shows("#results td a", ["app::telemetry::log_speed", "app::telemetry::log_speed::{constants}"]);
  await isWellLaidOut();
  await press("Enter", "Enter");
  await shows(":focus", ["app::telemetry::log_speed"]);
  await shows(".chain", [
    "app::TIMER0 entry point app::telemetry::log_speed called at src/main.rs:20",
    "Reset entry point app::main called app::motor::step::<u8> called at src/main.rs:5 " +
      "app::telemetry::log_speed called at src/motor.rs:14 in the inlined core::cmp::clamp",
  ]);
  await shows(".verdict", ["Without it, the program would lose 3,120 bytes of flash and 1,024 of RAM, with the 3 items that only it uses."]);
  await shows("#kept td a", ["core::num::flt2dec::strategy::dragon::format_exact", '"motor stalled at {}"', "app::telemetry::HISTORY"]);
  await shows("#inlined tbody tr", ["100 core::cmp::clamp inlined at src/telemetry.rs:31"]);
  await isWellLaidOut();
  await click(".chain a", "app::main");
  await shows(".title", ["app::main"]);

  await travel(-2);
  equal(await inPage(() => document.getElementById("search").value), "LOG_speed");
  await shows("#results :focus", ["app::telemetry::log_speed"]);
  // All the letters of a search are one step.
  await travel(-1);
  await shows("#crumbs li", ["motor"]);
}

async function searchCoversEveryKind() {
  await open("small.html");
  for (const [words, selector, expected] of [
    ["stalled", ".chain li:last-child", ['"motor stalled at {}" used at src/telemetry.rs:32']],
    ["clamp", "#holders td a", ["app::motor::step::<u8>", "app::motor::step::<u16>", "app::telemetry::log_speed"]],
    ["history", ".verdict b", ["1,024 bytes of RAM"]],
    ["step", "#instances tbody tr", ["900 app::motor::step::<u8>", "600 app::motor::step::<u16>"]],
    ["<u16", ".title", ["app::motor::step::<u16>"]],
    ["deadline", ".title", ["app::TIMER0"]],
    ["hal", "#crumbs li", ["motor", "hal"]],
  ]) {
    await find(words);
    await press("Enter", "Enter");
    await shows(selector, expected);
  }
  await press("Enter");
  match(await first(".title"), /::<hal::peripherals::generated::Uart0, hal::direct_memory_access::Channel3>$/);
  const hash = await inPage(() => location.hash);
  await open("small.html", hash);
  match(await first(".title"), /^hal::uart::Uart<T>::write_all/);
}

async function badHashes() {
  await open("small.html", "#zoom=%E0%A4%A&ranks=9-x&at=%22]&__proto__=1");
  await shows("#tiles td a", ["core", "app", "hal"]);
  await visit("#zoom=crate:core&ranks=2-99");
  await shows("#tiles td:first-child", ["2,400", "600"]);
  await visit("#show=constructor");
  await shows("h2", ["Not in this report"]);
}

async function oldReport() {
  await open("old.html");
  await shows("h2", ["Where the flash is", "Sections", "Shared", "Not shared"]);
  await shows(".tile > .label", ["app 750 B", "[shared] 250 B"]);
  const area = (selector) => inPage((it) => document.querySelector(it).offsetWidth * document.querySelector(it).offsetHeight, selector);
  equal(Math.round((100 * (await area(".tile"))) / (await area("#map"))), 75);
  await find("step");
  await press("Enter", "Enter");
  await shows("#instances td a", ["app::step::<u8>", "app::step::<u16>"]);
  match(await first("#why"), /does not tell what uses/);
}

async function hostileNames() {
  const staysText = async (selector, name) => {
    equal(await first(selector), HOSTILE + name);
    equal(await inPage(() => [document.images.length, document.scripts.length]), [0, 2]);
    await isWellLaidOut();
  };
  await open("hostile.html");
  await click("#groups summary");
  await staysText("h1", "motor");
  await staysText(".note", "A note.");
  await click("a.tile");
  await staysText("#crumbs b", "core");
  await find("log_speed");
  await staysText("#results td a", "app::telemetry::log_speed");
  await press("Enter", "Enter");
  await staysText(".title", "app::telemetry::log_speed");
}

async function largeReport() {
  await open("large.html", "#zoom=crate:app");
  await shows("#tiles .tally", ["20,000 rows"]);
  await isWellLaidOut();
  equal(await first("#tiles td a"), "app::f20000");
  await click("#tiles th button", "Flash");
  await press("Enter");
  equal(await first("#tiles td a"), "app::f1");
  await click("#tiles .more");
  await shows("#tiles :focus a", ["app::f11"]);
  await click("#tiles input");
  await press(..."F7777");
  await shows("#tiles .tally, #tiles td a", ["1 of 20,000", "app::f7777"]);
  await click("a.tile", "smaller");
  match(await first("#crumbs b"), /^[\d,]+ smaller$/);
  await find("f");
  await shows("#results h2", ["50,000 results"]);
  equal((await texts("#results tbody tr")).length, 25);
}

for (const width of [1280, 768, 390]) {
  console.log(`At ${width} pixels`);
  await setWidth(width);
  await open("small.html");
  equal(await inPage(() => innerWidth), width);
  for (const check of [overview, treemapByKeyboard, searchAndDetails]) await check();
}
for (const check of [searchCoversEveryKind, badHashes, oldReport, hostileNames, largeReport]) await check();
equal(errors, []);
console.log("All checks passed.");
close();
