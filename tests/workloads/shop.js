// Computes and blocks in turn.
const fs = require("fs");

let sink = 0;

function tally() {
  for (const end = Date.now() + 20; Date.now() < end; )
    for (let i = 0; i < 100000; i++) sink = (sink + i) | 0;
}

function take() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
}

function serve() {
  for (;;) {
    tally();
    take();
  }
}

fs.writeSync(1, "ready\n");
serve();
