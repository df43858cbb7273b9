// Drives one tab of Chromium through its DevTools pipe, so that keys, clicks and Back are real ones.

import { spawn } from "node:child_process";
import { pathToFileURL } from "node:url";

const FLAGS = `--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
  --disable-sync --disable-extensions --user-data-dir=browser --remote-debugging-pipe`.split(/\s+/);
const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27, ArrowLeft: 37, ArrowRight: 39, ArrowDown: 40 };

const chromium = spawn("chromium", [...FLAGS, ...(process.getuid() === 0 ? ["--no-sandbox"] : []), "about:blank"], {
  stdio: ["ignore", "ignore", "inherit", "pipe", "pipe"],
});
const listeners = new Map();
let lastId = 0, unread = "", sessionId;

/** What the pages have thrown. @type {string[]} */
export const errors = [];

chromium.stdio[4].setEncoding("utf8").on("data", (text) => {
  const messages = (unread + text).split("\0");
  unread = messages.pop();
  for (const message of messages.map((it) => JSON.parse(it))) listeners.get(message.id ?? message.method)?.(message);
});
listeners.set("Runtime.exceptionThrown", ({ params }) => errors.push(params.exceptionDetails.exception.description));
process.on("exit", () => chromium.kill());
setTimeout(() => {
  throw new Error("Chromium does not answer");
}, 120_000).unref();

/** @type {(key: number|string) => Promise<object>} */
const next = (key) => new Promise((resolve) => listeners.set(key, resolve));

/** @type {(method: string, params?: object) => Promise<object>} */
async function send(method, params) {
  chromium.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
  const { result, error } = await next(lastId);
  if (error) throw new Error(`${method}: ${error.message}`);
  return result;
}

const { targetId } = await send("Target.createTarget", { url: "about:blank" });
({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
await Promise.all([send("Page.enable"), send("Runtime.enable"), send("Emulation.setFocusEmulationEnabled", { enabled: true })]);

/** Calls a function in the page. @type {(action: Function, ...values: any[]) => Promise<any>} */
export async function inPage(action, ...values) {
  const expression = `(${action})(...${JSON.stringify(values)})`;
  const { result, exceptionDetails } = await send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
  if (exceptionDetails) throw new Error(`${exceptionDetails.exception.description}\nfor ${JSON.stringify(values)}`);
  return result.value;
}

/** @type {(width: number) => Promise<object>} */
export const setWidth = (width) => send("Emulation.setDeviceMetricsOverride", { width, height: 800, deviceScaleFactor: 1, mobile: false });

/** Loads a page anew, even if only its hash differs. @type {(file: string, hash?: string) => Promise<object>} */
export function open(file, hash = "") {
  return Promise.all([next("Page.loadEventFired"), send("Page.navigate", { url: `${pathToFileURL(file)}?${lastId}${hash}` })]);
}

/** @type {(...keys: string[]) => Promise<void>} */
export async function press(...keys) {
  const events = keys.flatMap((key) => {
    const text = key === "Enter" ? "\r" : key in KEY_CODES ? undefined : key, windowsVirtualKeyCode = KEY_CODES[key];
    return [{ type: "keyDown", key, text, windowsVirtualKeyCode }, { type: "keyUp", key, windowsVirtualKeyCode }];
  });
  await Promise.all(events.map((event) => send("Input.dispatchKeyEvent", event)));
}

/** Clicks the middle of the first match that has `text` in it. @type {(selector: string, text?: string) => Promise<void>} */
export async function click(selector, text = "") {
  const point = await inPage((selector, text) => {
    const node = [...document.querySelectorAll(selector)].find((it) => it.textContent.includes(text));
    node.scrollIntoView({ block: "center" });
    const { x, y, width, height } = node.getClientRects()[0];
    return { x: x + width / 2, y: y + height / 2 };
  }, selector, text);
  await Promise.all(["mousePressed", "mouseReleased"].map((type) => send("Input.dispatchMouseEvent", { type, ...point, button: "left", clickCount: 1 })));
}

/** Back, for -1. It fails if that leaves the page. @type {(steps: number) => Promise<void>} */
export const travel = (steps) => inPage((steps) => new Promise((resolve) => {
  addEventListener("popstate", () => resolve(), { once: true });
  history.go(steps);
}), steps);

/** What can be seen of each match, with its white space as single spaces. @type {(selector: string) => Promise<string[]>} */
export const texts = (selector) => inPage((selector) => {
  return [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility()).map((it) => it.innerText.replace(/\s+/g, " ").trim());
}, selector);

/** @type {() => void} */
export const close = () => void chromium.stdio[3].end();
