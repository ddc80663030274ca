// A Durable Object in a workerd of its own, called from Node over loopback HTTP with no proxy between.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { Chatkeep } from "../../client/client.ts";
import { built, ROOT, scratch } from "../../e2e/hosts/support.mjs";
import { memory } from "../memory.mjs";
import { adapt } from "../stores/chatkeep.mjs";
import { remote } from "../stores/remote.mjs";
import { runSteps } from "../stores/steps.mjs";

const WORKERD = createRequire(join(ROOT, "node_modules/wrangler/package.json"))("workerd").default;

const configuration = (folder, wasm) => `
  using Workerd = import "/workerd/workerd.capnp";
  const config :Workerd.Config = (
    sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
    services = [
      (name = "disk", disk = (path = ${JSON.stringify(join(folder, "data"))}, writable = true)),
      (name = "main", worker = (
        compatibilityDate = "2026-12-01",
        modules = [
          (name = "main.js", esModule = embed "main.js"),
          ${wasm ? '(name = "chatkeep.wasm", wasm = embed "chatkeep.wasm")' : ""}
        ],
        durableObjectNamespaces = [(className = "Store", uniqueKey = "bench", enableSql = true, preventEviction = true)],
        durableObjectStorage = (localDisk = "disk"),
        bindings = [(name = "STORE", durableObjectNamespace = "Store"), (name = "CHATKEEP_RATE_LIMIT", text = "1000000")],
      )),
    ],
  );`;

const moduleBeside = {
  name: "module-beside",
  setup: ({ onResolve }) =>
    onResolve({ filter: /\.wasm$/ }, () => ({ path: "./chatkeep.wasm", external: true })),
};

async function prepare(entry, wasm) {
  const folder = scratch();
  await build({
    entryPoints: [join(import.meta.dirname, "../stores", `${entry}.mjs`)],
    outfile: join(folder, "main.js"),
    external: ["cloudflare:*", "node:*"],
    plugins: [moduleBeside],
    conditions: ["workerd", "browser"],
    bundle: true,
    format: "esm",
    logLevel: "error",
  });
  if (wasm) copyFileSync(built("site/chatkeep-formats.wasm"), join(folder, "chatkeep.wasm"));
  mkdirSync(join(folder, "data"));
  writeFileSync(join(folder, "config.capnp"), configuration(folder, wasm));
  return join(folder, "config.capnp");
}

/** `node:http` costs a call far less than `fetch` does. */
async function start(config) {
  const child = spawn(WORKERD, ["serve", config, "--control-fd=1"], { stdio: "pipe" });
  let log = "";
  child.stderr.on("data", (data) => {
    log = log.slice(-2000) + data;
  });
  const exited = once(child, "exit");
  const failed = exited.then(() => Promise.reject(new Error(`workerd ended:\n${log}`)));
  const [ready] = await Promise.race([once(child.stdout, "data"), failed]);
  // The server closes a connection after five idle seconds, so the client does so first.
  const agent = new Agent({ keepAlive: true, timeout: 3000 });
  const address = { host: "127.0.0.1", port: JSON.parse(ready).port, agent };
  const send = ({ method = "POST", target, key, body = "" }) =>
    new Promise((resolve, reject) => {
      const length = method !== "GET" && { "Content-Length": Buffer.byteLength(body) };
      const headers = { ...length, ...(key && { "Idempotency-Key": key }) };
      const receive = (response) => {
        const { statusCode: status, headers } = response;
        const pieces = [];
        response.on("data", (piece) => pieces.push(piece)).on("error", reject);
        response.on("end", () => {
          if (status !== 200) reject(new Error(`${target}: ${status} ${pieces}\n${log}`));
          resolve({ status, contentType: headers["content-type"], body: Buffer.concat(pieces) });
        });
      };
      request({ ...address, method, path: target, headers }, receive)
        .on("error", reject)
        .end(body);
    });
  await send({ target: "/ready" });
  return { send, pid: child.pid, stop: () => child.kill("SIGKILL") && exited };
}

/** Launches the Worker stores/`entry`.mjs. */
export async function launch(entry) {
  const ours = entry === "chatkeep-object";
  const config = await prepare(entry, ours);
  let server = await start(config);
  const text = async (target, body) => `${(await server.send({ target, body })).body}`;
  const probe = async (name) => JSON.parse(await text(`/probe/${name}`));
  const store = ours
    ? {
        ...adapt(new Chatkeep({ client: "bench", send: (call) => server.send(call) })),
        export: async () => (await server.send({ method: "GET", target: "/api/export" })).body.length,
      }
    : remote((method, args) => text(`/${method}`, method === "import" ? args[0] : JSON.stringify(args)));
  const run = (steps, keep) => runSteps({ ...store, nothing: () => probe("nothing") }, steps, keep);
  return {
    run,
    async restart() {
      await server.stop();
      server = await start(config);
      return 0; // the first call opens the store
    },
    async evict() {
      await probe("evict").catch(() => {}); // the object dies before it answers
      await text("/ready");
      return 0;
    },
    async billed(steps) {
      await probe("count");
      await run(steps);
      return probe("rows");
    },
    size: () => probe("size"),
    peak: () => memory(server.pid, "VmHWM"),
    stop: () => server.stop(),
  };
}
