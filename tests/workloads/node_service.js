// An HTTP service that prints its port. The query of a request chooses what goes wrong.
// For each line of input, it prints how many it has served.
const fs = require("fs");
const http = require("http");

let served = 0;

function validate(address) { // line: validate
  return /^([a-z]+)+@shop$/.test(address);
}

function loadPrices(path) { // line: loadPrices
  return fs.readFileSync(path);
}

function render(count) {
  return JSON.stringify(Array.from({ length: count }, (_, id) => ({ id, name: `item ${id}` })));
}

const server = http.createServer(function handle(request, response) {
  const query = new URL(request.url, "http://shop").searchParams;
  validate(query.get("address") ?? "ann@shop");
  loadPrices(query.get("prices") ?? __filename);
  fs.readFile(query.get("stock") ?? __filename, () => {
    response.end(render(20));
    served++;
  });
});

process.stdin.on("data", () => console.log(served));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
