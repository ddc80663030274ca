// A store in a page of a Chromium of its own, with a profile on disk.
import { once } from "node:events";
import { cpSync, globSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import { startChromium } from "../../e2e/hosts/chromium.mjs";
import { built, scratch } from "../../e2e/hosts/support.mjs";
import { memory } from "../memory.mjs";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
const HEADERS = {
  // Without these two, performance.now() moves in steps of 0.1 ms.
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
  "Cache-Control": "max-age=3600",
};

/** In a worker: keeps hold of each module's memory, which never shrinks, for as long as no other takes its place. */
function watchModules() {
  const memories = new Map();
  let most = 0;
  globalThis.moduleBytes = () => {
    most = Math.max(
      most,
      [...memories.values()].reduce((sum, { buffer }) => sum + buffer.byteLength, 0),
    );
    return most;
  };
  WebAssembly.Instance = class extends WebAssembly.Instance {
    constructor(module, imports) {
      super(module, imports);
      moduleBytes();
      const memory = this.exports.memory ?? imports?.env?.memory;
      if (memory) memories.set(module, memory);
    }
  };
}

async function serve(entry) {
  const folder = scratch();
  const source = (name) => join(import.meta.dirname, "../stores", `${name}.mjs`);
  cpSync(built("site"), folder, { recursive: true });
  writeFileSync(join(folder, "blank.html"), "");
  for (const worker of ["chatkeep-worker.js", "chatkeep-sealed.js"].map((name) => join(folder, name))) {
    writeFileSync(worker, `(${watchModules})();${readFileSync(worker)}`);
  }
  await build({
    entryPoints: { store: source(entry), steps: source("steps"), "sqlite-worker": source("sqlite-worker") },
    outdir: folder,
    external: ["/chatkeep.js"],
    bundle: true,
    format: "esm",
    minify: true,
    logLevel: "error",
  });
  const server = createServer((request, response) => {
    const file = join(folder, new URL(request.url, "http://site").pathname);
    if (!statSync(file, { throwIfNoEntry: false })) return response.writeHead(404).end();
    response.writeHead(200, { ...HEADERS, "Content-Type": TYPES[extname(file)] ?? "text/plain" });
    response.end(readFileSync(file));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, folder, url: `http://127.0.0.1:${server.address().port}/blank.html` };
}

async function openInPage(options) {
  const start = performance.now();
  globalThis.store = await (await import("/store.js")).open(options);
  return performance.now() - start;
}

async function runInPage([json, keep]) {
  const steps = JSON.parse(json);
  for (const step of steps) {
    if (step[0] !== "import") continue;
    step[1] = step[1] ? new Blob([step[1]]) : await (await fetch("/input", { cache: "no-store" })).blob();
  }
  return JSON.stringify(await globalThis.runSteps(globalThis.store, steps, keep));
}

/** Launches the module stores/`entry`.mjs, whose `open` is given `options`. */
export async function launch(entry, options) {
  const { server, folder, url } = await serve(entry);
  const profile = scratch();
  const browser = await startChromium(profile);
  const [page] = browser.pages();
  const session = await browser.browser().newBrowserCDPSession();
  const load = async () => {
    await page.goto(url);
    await page.evaluate(async () => Object.assign(globalThis, await import("/steps.js")) && null);
  };
  await load();
  await page.evaluate(openInPage, options);
  const run = async (steps, keep) => {
    // A large file goes as a download: the debugging protocol would swell the tab.
    const large = steps.find(([method, file]) => method === "import" && file.length > 100_000);
    if (large) writeFileSync(join(folder, "input"), large[1]);
    const json = JSON.stringify(steps.map((step) => (step === large ? ["import"] : step)));
    return JSON.parse(await page.evaluate(runInPage, [json, keep]));
  };
  return {
    run,
    async restart() {
      await page.evaluate("store.close()");
      await load();
      await sleep(500); // the browser is still compiling and freeing for the page that has gone
      return page.evaluate(openInPage, options);
    },
    // The browser's own estimate counts an open file as the next power of two.
    size: () =>
      globSync(`${profile}/Default/{File System,IndexedDB,WebStorage}/**`)
        .map((file) => statSync(file, { throwIfNoEntry: false }))
        .reduce((sum, file) => sum + (file?.isFile() ? file.size : 0), 0),
    async peak() {
      const { processInfo } = await session.send("SystemInfo.getProcessInfo");
      const tabs = processInfo.filter(({ type }) => type === "renderer");
      return Math.max(...tabs.map(({ id }) => memory(id, "VmHWM")));
    },
    modules: async () => (await page.workers().at(-1).evaluate("moduleBytes()")) / 1e6,
    async stop() {
      await browser.close();
      server.close().closeAllConnections();
    },
  };
}
