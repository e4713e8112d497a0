// An HTTP server that prints its port. /sleep takes 20 ms; any other path answers at once.
const http = require("http");

const server = http.createServer((request, response) => {
  const answer = () => response.end("ok\n");
  if (request.url === "/sleep") setTimeout(answer, 20);
  else answer();
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
