// Usage: node stacks_node.js MS. Like stacks.c, for MS of wall time, in code that is compiled by then.
const fs = require("fs");

function hotScript(seed) {
  for (let i = 0; i < 500000; i++) seed = (seed * 31 + i) & 0xffffff;
  return seed;
}

function outerScript(ms) {
  let seed = 1;
  for (const end = Date.now() + ms; Date.now() < end; ) seed = hotScript(seed);
  return seed;
}

function announce(word) {
  fs.writeSync(1, word + "\n");
  fs.readSync(0, Buffer.alloc(1));
}

outerScript(200);
announce("ready");
outerScript(Number(process.argv[2]));
announce("done");
