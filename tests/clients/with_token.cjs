// node with_token.cjs URL TOKEN
// A loopback proxy that adds a bearer token and changes nothing else, since the conformance tool
// sends none. It prints its port, and ends with its standard input.
const http = require("node:http");

const [url, token] = process.argv.slice(2);
const { hostname, port } = new URL(url);
const proxy = http.createServer((request, response) => {
  const headers = { ...request.headers, authorization: `Bearer ${token}` };
  const forwarded = http.request({ hostname, port, path: request.url, method: request.method, headers }, (reply) => {
    response.writeHead(reply.statusCode, reply.headers).flushHeaders();
    reply.pipe(response);
  });
  forwarded.on("error", () => response.destroy());
  response.on("close", () => forwarded.destroy());
  request.pipe(forwarded);
});
proxy.listen(0, "127.0.0.1", () => console.log(proxy.address().port));
process.stdin.on("end", () => process.exit()).resume();
