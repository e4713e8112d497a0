// hot_node.js MS: computes for that long at each line of input.
const fs = require("fs");

function mix(i) {
  return ((i * i) % 7) + ((i * i) % 11) + ((i * i) % 13); // line: inlined
}

function heavy(count) {
  let total = 0;
  for (let i = 0; i < count; i++) total += mix(i); // line: heavy
  return total;
}

function größe(count) {
  let total = 0;
  for (let i = 0; i < count; i++) total += mix(i); // line: light
  return total;
}

function outer() {
  const total = heavy(30000); // line: outer
  return total + [10000].map(größe)[0]; // line: callback
}

function doze() {
  return fs.readSync(0, Buffer.alloc(1)); // line: doze
}

globalThis.sum = 0;
fs.writeSync(1, "ready\n");
while (doze()) {
  for (const end = Date.now() + Number(process.argv[2]); Date.now() < end; ) globalThis.sum += outer();
  fs.writeSync(1, "done\n");
}
