globalThis.twice = (step) => step(1) + step(10);
globalThis.shout = (step) => step("hey");
globalThis.each = (step) => [0.5, 2].forEach((number) => step(number));
const { greet, part, closures, Tally } = require(process.argv[2]);
console.log(greet("a", 1), part("b", 2), part("c", 0), closures(100), new Tally([1, 2]).reversed().join());
