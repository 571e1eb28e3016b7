// Blocks for good at the end of a chain of calls, after it has printed the functions of Error().stack.
// Its argument is the tier that they run in. Run it with --allow-natives-syntax.
const fs = require("fs");
const { EventEmitter } = require("events");
const vm = require("vm");

const tier = process.argv[2];
const word = new Int32Array(new SharedArrayBuffer(4));
let isWarm = false;

function tell() {
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (error, sites) => sites;
  const sites = new Error().stack.slice(1).filter((site) => site.getFileName());
  const frames = sites.map((site) => [site.getFunctionName(), site.getFileName(), site.getEnclosingLineNumber()]);
  fs.writeSync(1, JSON.stringify(frames) + "\n");
}

// It is never inlined, and so its callers have nothing new to learn when it blocks at last.
function block() {
  if (isWarm) tell();
  Atomics.wait(word, 0, isWarm ? 0 : 1);
}

function größe名前() {
  return block() + 1;
}

class Till {
  constructor(next) {
    this.total = next();
  }

  static open() {
    return new Till(größe名前);
  }
}

// More locals than V8 lists by name, all kept by a closure.
const locals = Array.from({ length: 80 }, (_, i) => `local${i}`);
const crowded = vm.runInThisContext(
  `\r\n\r\n(function crowded(next) { let ${locals}; return [next(), () => [${locals}]]; })`,
  { filename: "/made/" + "up-and-joined-".repeat(2) + process.pid + ".js", lineOffset: 10 },
);

const shop = {};
shop.checkout = function () {
  return crowded(Till.open);
};

// Its only name is that of a local.
const unnamed = [];
unnamed.push(
  function () { // line: anonymous
    const secret = shop.checkout();
    return () => secret;
  },
);

function serve() {
  return [1].map(unnamed[0]);
}

const chain = [serve, unnamed[0], shop.checkout, crowded, Till.open, Till, größe名前];
// Maglev, where it tells what it has inlined, shares the middle tier with the baseline compiler.
const hasMaglev = parseInt(process.versions.node) >= 25;
const compilers = {
  interpreted: () => "",
  middle: (i) => (hasMaglev && i >= 3 ? "%OptimizeMaglevOnNextCall(f)" : "%CompileBaseline(f)"),
  optimised: () => "%OptimizeFunctionOnNextCall(f)",
};
new Function("f", "%NeverOptimizeFunction(f)")(block);
chain.forEach((f) => new Function("f", "%PrepareFunctionForOptimization(f)")(f));
for (let i = 0; i < 3; i++) serve();
chain.forEach((f, i) => new Function("f", compilers[tier](i))(f));
serve();

setImmediate(function start() {
  isWarm = true;
  new EventEmitter().on("request", serve).emit("request");
});
