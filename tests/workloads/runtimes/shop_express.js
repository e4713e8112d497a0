// shop_express.js PORT: an Express shop with one planted cause in each route.
const crypto = require("crypto");
const express = require("express");
const http = require("http");

const app = express();
const agent = new http.Agent({ keepAlive: true });

function price(items) {
  const parts = [];
  for (let i = 0; i < items; i++) parts.push({ id: i, cost: String(i * i).length }); // line: price
  return parts.length;
}

function report(ms) {
  let total = 0;
  for (const end = Date.now() + ms; Date.now() < end; ) total += price(1000); // line: report
  return total;
}

function sliced(slices, done) {
  report(1);
  if (slices) setImmediate(sliced, slices - 1, done);
  else done();
}

function hashPassword() {
  return crypto.pbkdf2Sync("a", "b", 60000, 32, "sha256"); // line: hash
}

app.get("/quick", (request, response) => response.send("ok"));
app.get("/compute", (request, response) => response.send(String(price(20000))));
app.get("/block/:ms", (request, response) => response.send(String(report(Number(request.params.ms)))));
app.get("/sliced", (request, response) => sliced(100, () => response.send("ok")));
app.get("/login", (request, response) => response.send(hashPassword().toString("hex")));
app.get("/await", (request, response) => setTimeout(() => response.send("ok"), 20));
app.get("/upstream/:port", (request, response) =>
  http.get({ host: "127.0.0.1", port: request.params.port, path: "/wait/20", agent }, (reply) =>
    reply.resume().on("end", () => response.send("ok")),
  ),
);
app.get("/shell", (request, response) => response.send(require("child_process").execSync("sleep 0.02; echo ok"))); // line: shell
app.listen(Number(process.argv[2]), "127.0.0.1");
