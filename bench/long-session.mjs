// Measures one long agent session at two sizes, and prints a Markdown table. It needs Linux and a build.
// The session is compacted every 100 turns. A cost that does not grow has a ratio of 1, and a linear one that of the sizes.
//
//   node bench/long-session.mjs [--sizes 5000,50000] [--only go,http,browser,copies,memory]
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs, promisify } from "node:util";
import { connect } from "../dist/lib/node.js";
import { startFreezableChromium } from "../e2e/hosts/chromium.mjs";
import { serveSite } from "../e2e/hosts/site.mjs";
import { scratch, TOKEN } from "../e2e/hosts/support.mjs";
import { command, Device, nativeHub, startRelay } from "../e2e/sync.mjs";
import { syncModes } from "../e2e/sync-modes.mjs";
import { memory } from "./memory.mjs";

const { values: options } = parseArgs({
  options: {
    sizes: { type: "string", default: "5000,50000" },
    only: { type: "string", default: "go,http,browser,copies,memory" },
  },
});
const sizes = options.sizes.split(",").map(Number);
const wanted = (part) => options.only.split(",").includes(part);
const folder = scratch();
let made = 0;
const newFile = (ending = "db") => join(folder, `${made++}.${ending}`);
const headers = { Authorization: `Bearer ${TOKEN}` };

/** Each row of the table has a figure for each size. */
const rows = new Map();
const note = (name, figure) => rows.set(name, [...(rows.get(name) ?? []), figure]);

async function time(name, run) {
  const began = performance.now();
  const result = await run();
  note(`${name}, ms`, performance.now() - began);
  return result;
}

/**
 * Builds the session "s" through `globalThis.store`, ten turns to a call, and then edits it. It gives the times in
 * milliseconds. It also runs in a page, so it uses nothing else of this file.
 */
async function buildAndEdit(turns) {
  const { store } = globalThis;
  const times = {};
  async function time(name, run, repeats = 1) {
    const began = performance.now();
    await run();
    times[name] = (times[name] ?? 0) + (performance.now() - began) / repeats;
  }
  let added = 0;
  let version;
  const write = async (call) => ({ version } = await call);
  const guard = () => ({ expected_version: version });
  const turn = () => ({
    role: added % 2 ? "assistant" : "user",
    content: `turn ${added++} ${"word ".repeat(90)}`,
  });
  async function addHundred() {
    for (let i = 0; i < 10; i++) await write(store.append("s", Array.from({ length: 10 }, turn)));
  }
  const compact = () => write(store.compact("s", [{ role: "system", content: "So far." }], guard()));

  await store.createSession({ id: "s" });
  await time("build", async () => {
    for (await addHundred(); added < turns; await addHundred()) await compact();
  });
  const { messages } = await store.listMessages("s");
  const repeats = 10;
  for (let i = 0; i < repeats; i++) {
    const edits = {
      compact,
      replace: () => write(store.replace("s", [...messages.slice(0, -1), turn()], guard())),
      "rewind by ordinal": () => write(store.rewind("s", { ordinal: 45, ...guard() })),
    };
    for (const [name, edit] of Object.entries(edits)) {
      await time(name, edit, repeats);
      await time(`${name}, undone`, () => write(store.restore("s")), repeats);
    }
    await time("context", () => store.context("s"), repeats);
    await time("fork, live only", () => store.forkSession("s", { live_only: true }), repeats);
  }
  await time("page through all", async () => {
    let cursor;
    do ({ next_cursor: cursor } = await store.listMessages("s", { include: "all", cursor }));
    while (cursor);
  });
  return times;
}

function noteAll(host, times) {
  for (const [name, ms] of Object.entries(times)) note(`${host}: ${name}, ms`, ms);
}

async function throughGo(turns) {
  const run = [
    "test",
    "-trimpath",
    "./store",
    "-run=^$",
    "-bench=LongSession",
    "-benchtime=1x",
    `-turns=${turns}`,
  ];
  const { stdout } = await promisify(execFile)("go", run, { cwd: join(import.meta.dirname, "..") });
  for (const [, ms, name] of stdout.matchAll(/([\d.]+) ms\/(\S+)/g))
    note(`Go: ${name.replaceAll("-", " ")}, ms`, +ms);
}

async function inBrowser(turns) {
  const site = await serveSite();
  const browser = await startFreezableChromium({ userDataDir: newFile("profile"), protocolTimeout: 0 });
  try {
    noteAll("Chromium", await (await Device.open(browser, site, "bench")).run(buildAndEdit, turns));
  } finally {
    await browser.close();
    site.stop();
  }
}

/** Runs `use` with a server on a file, a client of it, and the server's process id. */
async function withServer(file, use) {
  const { url, stop } = await nativeHub(file);
  const pid = readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").trim().split(" ").at(-1); // the newest
  const store = connect(url, { token: TOKEN });
  try {
    return await use({ url, store, pid });
  } finally {
    await store.close();
    await stop();
  }
}

async function copies(file) {
  await time("show --all", () => command("show", "s", "--all", "--db", file));
  const backup = newFile("jsonl");
  await time("export", () => command("export", "s", "--db", file, "--output", backup));
  for (const mode of syncModes()) {
    const [first, second] = [newFile(), newFile()];
    const load = () => command("import", backup, "--db", first);
    await (mode.name === "plain" ? time("import the backup", load) : load());
    await withServer(newFile(), async ({ url }) => {
      const relay = await startRelay(url);
      const sync = (device) => mode.command("sync", relay.url, "--db", device, "--yes");
      await time(`${mode.name} sync: first upload`, () => sync(first));
      await time(`${mode.name} sync: first download`, () => sync(second));
      await furtherSyncs(mode, relay, first, () => sync(first).then(() => sync(second)));
      relay.stop();
    });
  }
}

/** Gives the bytes that travel, in both directions, to take one more change from a device to another. */
async function furtherSyncs(mode, relay, file, syncBoth) {
  const said = (content) => ({ role: "assistant", content });
  await withServer(file, async ({ store }) => {
    async function measure(name, change) {
      await syncBoth();
      await change();
      relay.exchanges.length = 0;
      await time(`${mode.name} sync: ${name}`, syncBoth);
      const bytes = relay.exchanges.reduce((sum, { body, reply }) => sum + body.length + reply.length, 0);
      note(`${mode.name} sync: ${name}, bytes`, bytes);
    }
    await measure("a turn", () => store.append("s", [{ id: "last", ...said("one more") }]));
    for (let i = 0; i < 300; i++) await store.reviseMessage("s", "last", said(`${i} ${"word ".repeat(90)}`));
    await measure("a 301st revision", () => store.reviseMessage("s", "last", said("the newest")));
    await measure("a compaction", () => store.compact("s", [said("So far.")], { through: "last" }));
  });
}

/** Starts ten downloads that nobody reads, and notes how far the server grows. */
async function stall(name, file, path) {
  await withServer(file, async ({ url, pid }) => {
    const before = memory(pid, "VmRSS");
    const requests = Array.from({ length: 10 }, () => get(url + path, { headers }).on("error", () => {}));
    for (const [response] of await Promise.all(requests.map((request) => once(request, "response")))) {
      assert.equal(response.statusCode, 200);
    }
    await sleep(1000); // until the sockets are full
    note(`ten stalled ${name}, MB more`, memory(pid, "VmRSS") - before);
    for (const request of requests) request.destroy();
  });
}

for (const turns of sizes) {
  if (wanted("go")) await throughGo(turns);
  if (wanted("browser")) await inBrowser(turns);
  if (!["http", "copies", "memory"].some(wanted)) continue;
  const file = newFile();
  await withServer(file, ({ store }) => {
    globalThis.store = store;
    return buildAndEdit(turns).then((times) => noteAll("HTTP", times));
  });
  if (wanted("copies")) await copies(file);
  if (wanted("memory")) {
    await stall("exports", file, "/api/sessions/s/export");
    await stall("pages of 100,000", file, "/api/sessions/s/messages?include=all&limit=100000");
  }
}

const shown = (figure) => figure.toLocaleString("en", { maximumSignificantDigits: 3 });
console.log(`| | ${sizes.map((turns) => `${shown(turns)} turns`).join(" | ")} | Ratio |`);
console.log(`|---|${"---:|".repeat(sizes.length + 1)}`);
for (const [name, figures] of rows) {
  console.log(
    `| ${name} | ${figures.map(shown).join(" | ")} | ${(figures.at(-1) / figures[0]).toFixed(1)} |`,
  );
}
