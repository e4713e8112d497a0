// An HTTP service for the drill, which prints its port.
//   /wait/MS    answers after MS, however many wait
//   /forget     answers, and then takes every later request without ever answering it
//   /peak       the most requests that were open at once
const http = require("http");

let open = 0;
let peak = 0;
let forgets = false;

const server = http.createServer((request, response) => {
  if (forgets) return;
  const [, verb, amount] = request.url.split("/");
  const delay = Number(amount || 0);
  forgets = verb === "forget";
  const body = verb === "peak" ? String(peak) : "ok";
  peak = Math.max(peak, ++open);
  setTimeout(() => {
    open--;
    response.end(body);
  }, delay);
});
server.keepAliveTimeout = 60000;
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
