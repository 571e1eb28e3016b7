// Times its own functions, while it keeps the collector and the compiler busy. For each line of input, it
// prints their seconds so far.
const vm = require("vm");

const seconds = { sum: 0, allocate: 0, convert: 0, generated: 0 };
const kept = [];
let serial = 0;

function square(x) {
  return (x * x) | 0;
}

function sum() {
  let total = 0;
  for (let i = 0; i < 1000000; i++) total = (total + square(i)) | 0;
  return total;
}

function allocate() {
  for (let i = 0; i < 200; i++) kept[serial++ % 2000] = Array.from({ length: 50 }, (_, id) => ({ id }));
}

function convert() {
  for (let i = 0; i < 20; i++) JSON.parse(JSON.stringify(kept[i]));
}

// Each is new and soon garbage. The number in the callee's name is that in its caller's, and in its file's.
function generated() {
  const n = serial;
  const source = `(function outer${n}() {
    function inner${n}(x) { for (let i = 0; i < 100; i++) x = [x + i][0] | 0; return x; }
    let x = 0; for (let i = 0; i < 3000; i++) x = (() => inner${n}(x))(); return x; })`;
  vm.runInThisContext(source, { filename: `/made/${n}.js` })();
}

function turn() {
  for (const work of [sum, allocate, convert, generated]) {
    const start = performance.now();
    work();
    seconds[work.name] += (performance.now() - start) / 1000;
  }
  setImmediate(turn);
}

process.stdin.on("data", () => console.log(JSON.stringify(seconds)));
turn();
console.log("ready");
