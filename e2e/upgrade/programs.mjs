// The programs that can hold a store, from any build. `root` is that build's checkout. Each program has:
//   run(fn, argument)   runs fn(typedClient, argument), as a host of the conformance suite does
//   sync(url)           syncs once, and resolves with what its user is told of a failure, or with ""
//   files()             the store's files, by their paths
//   stop()              ends it without closing the store, so that its log stays as it is
import { execFile, fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { serveSite } from "../hosts/site.mjs";
import { scratch, serve, TOKEN } from "../hosts/support.mjs";
import { startWrangler } from "../hosts/workerd.mjs";

const home = scratch();

/** Makes a folder that holds some files. */
export function folderOf(files = {}) {
  const folder = mkdtempSync(join(home, "store-"));
  for (const [path, base64] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), base64, "base64");
  }
  return folder;
}

function filesIn(folder, wanted) {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && wanted.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, "base64")]));
}

const libraryOf = (root) => pathToFileURL(join(root, "dist/lib/node.js")).href;

async function clientOf(root, url) {
  const client = (await import(libraryOf(root))).connect(url, { token: TOKEN, retries: 0 });
  return async (fn, argument) => fn(client, argument);
}

async function syncOnce(store, options) {
  const sync = store.sync(options);
  const status = await new Promise((resolve) =>
    sync.subscribe((now) => now.state !== "syncing" && resolve(now)),
  );
  await sync.stop();
  return status.state === "synced" ? "" : `${status.state}: ${status.error?.message}`;
}

/** `chatkeep serve` on a folder's file, with `chatkeep sync` beside it. It is a hub too, at `url`. */
export async function startCommand(root, { folder = folderOf(), passphrase, origin = "", key } = {}) {
  const [command, file] = [join(root, "dist/chatkeep"), join(folder, "chats.db")];
  const env = {
    CHATKEEP_TOKEN: TOKEN,
    CHATKEEP_ORIGINS: origin,
    CHATKEEP_PASSPHRASE: passphrase,
    CHATKEEP_SYNC_KEY: key,
  };
  const server = await serve(command, ["serve", "--db", file, "--listen", "127.0.0.1:0", "--json"], {
    env,
    ready: /"url": ?"(.+?)\/?"/,
  });
  return {
    url: server.url,
    run: await clientOf(root, server.url),
    sync: (url) =>
      promisify(execFile)(command, ["sync", url, "--db", file], { env: { ...process.env, ...env } }).then(
        () => "",
        ({ code, stderr }) => `exit ${code}: ${stderr}`,
      ),
    files: () => filesIn(folder, /\.db(-wal)?$/),
    stop: () => server.stop("SIGKILL"),
  };
}

/** The Worker, as a hub. */
export async function startWorker(root, { folder = folderOf(), origin = "" } = {}) {
  const secrets = { CHATKEEP_TOKEN: TOKEN, CHATKEEP_ORIGINS: origin };
  const server = await startWrangler(folder, secrets, [], join(root, "worker/wrangler.jsonc"));
  return {
    url: server.url,
    run: await clientOf(root, server.url),
    files: () => filesIn(folder, /^[0-9a-f]{64}\.sqlite(-wal)?$/),
    stop: () => server.stop(),
  };
}

/** The library in a Node process of its own. */
export async function startNode(root, { folder = folderOf(), passphrase } = {}) {
  const child = fork(join(import.meta.dirname, "node-program.mjs"));
  const exited = once(child, "exit");
  async function evaluate(code) {
    child.send(code);
    const [{ result, error }] = await Promise.race([
      once(child, "message"),
      exited.then(() => [{ error: "it ended" }]),
    ]);
    if (error) throw new Error(error);
    return result;
  }
  async function stop() {
    child.kill("SIGKILL");
    await exited;
  }
  const run = (fn, argument) => evaluate(`(${fn})(store, ${JSON.stringify(argument)})`);
  await evaluate(opening(libraryOf(root), join(folder, "chats.db"), passphrase)).catch(async (error) => {
    await stop();
    throw error;
  });
  return {
    run,
    sync: (url) => run(syncOnce, { url, token: TOKEN }),
    files: () => filesIn(folder, /\.db(-wal)?$/),
    stop,
  };
}

const opening = (library, name, passphrase) => `(async () => {
  const { open } = await import(${JSON.stringify(library)});
  globalThis.store = await open(${JSON.stringify(name)}, ${JSON.stringify({ passphrase })});
})()`;

/** A new origin, which serves the site of whichever build its `root` is set to. */
export async function startSite(root) {
  const site = { root, ...(await serveSite({ folder: () => join(site.root, "dist/site") })) };
  return site;
}

/** The library in a tab of that origin, which is first given `files`. */
export async function startTab(browser, site, { files = {}, passphrase, key } = {}) {
  const page = await browser.newPage();
  await page.goto(`${site.url}/blank.html`);
  await page.evaluate(writeFiles, files);
  await page.evaluate(opening("/chatkeep.js", "default", passphrase));
  const run = (fn, argument) => page.evaluate(`(${fn})(store, ${JSON.stringify(argument)})`);
  return {
    run,
    sync: (url) => run(syncOnce, { url, token: TOKEN, ...(key && { key }) }),
    async files() {
      const reader = await browser.newPage();
      await reader.goto(`${site.url}/blank.html`);
      return reader.evaluate(readFiles).finally(() => reader.close());
    },
    stop: () => page.close(),
  };
}

async function writeFiles(files) {
  for (const [path, base64] of Object.entries(files)) {
    const names = path.split("/");
    let folder = await navigator.storage.getDirectory();
    for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name, { create: true });
    const file = await (await folder.getFileHandle(names.at(-1), { create: true })).createWritable();
    await file.write(Uint8Array.fromBase64(base64));
    await file.close();
  }
}

async function readFiles() {
  const files = {};
  async function read(folder, path) {
    for await (const [name, entry] of folder) {
      if (entry.kind === "directory") await read(entry, `${path}${name}/`);
      else files[path + name] = (await (await entry.getFile()).bytes()).toBase64();
    }
  }
  await read(await navigator.storage.getDirectory(), "");
  return files;
}
