// A plain static host for dist/site. By default it sends no special headers, as the library needs none.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { built } from "./support.mjs";

const TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/**
 * Serves the site, and an empty page at /blank.html. `rewrite(path, bytes)` may alter a file, and
 * `folder()` may name another build's site.
 */
export async function serveSite({ rewrite = (_path, bytes) => bytes, headers, folder } = {}) {
  const site = built("site");
  const server = createServer(async (request, response) => {
    const path = new URL(request.url, "http://site").pathname.replace(/\/$/, "/index.html");
    const bytes =
      path === "/blank.html" ? "" : await readFile(join(folder?.() ?? site, path)).catch(() => null);
    if (bytes === null) return response.writeHead(404).end();
    const type = TYPES[extname(path)] ?? "application/octet-stream";
    response.writeHead(200, { ...headers, "Content-Type": type }).end(rewrite(path, bytes));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stop: () => server.close().closeAllConnections(),
  };
}
