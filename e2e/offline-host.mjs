// A static host that serves a site under a sub-path, and can be given a new release or be taken away.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";

const BASE = "/apps/chatkeep/";
const TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".wasm": "application/wasm",
};

/** Set `folder` to deploy, or to null to cut the host off. `asked` has the name of every request. */
export async function hostSite(folder) {
  const server = createServer(async (request, response) => {
    if (!host.folder) return response.destroy();
    if (!request.url.startsWith(BASE)) return response.writeHead(404).end();
    const name = request.url.slice(BASE.length);
    host.asked.push(name);
    if (name === "index.html") return response.writeHead(307, { Location: BASE }).end(); // as Cloudflare does
    const file = join(host.folder, name || "index.html");
    const bytes = name.startsWith("api/") ? `${host.asked.length}` : await readFile(file).catch(() => null);
    if (bytes === null) return response.writeHead(404).end();
    const type = TYPES[extname(file)];
    response
      .writeHead(200, { "Cache-Control": "no-store", ...(type && { "Content-Type": type }) })
      .end(bytes);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}${BASE}`;
  const host = { url, folder, asked: [], stop: () => server.close().closeAllConnections() };
  return host;
}
