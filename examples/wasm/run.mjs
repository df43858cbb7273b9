// node run.mjs MODULE.wasm < INPUT
// Prints the module's imports and exports, then what it makes of the input.
import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
const names = (/** @type {object[]} */ list) => list.map((entry) => JSON.stringify(entry)).sort();
console.log(names(WebAssembly.Module.imports(module)), names(WebAssembly.Module.exports(module)));

const { memory, input, run, output } = new WebAssembly.Instance(module).exports;
const text = readFileSync(0);
const start = input(text.length);
new Uint8Array(memory.buffer).set(text, start);
const length = run();
console.log(new TextDecoder().decode(new Uint8Array(memory.buffer, output(), length)));
