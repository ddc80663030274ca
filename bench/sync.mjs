// Measures sync on loopback, and prints Markdown tables. It needs Linux and a build.
//
//   node bench/sync.mjs [--sizes 2000,200000] [--hubs native,workerd] [--modes plain,encrypted] [--samples 100]
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { copyFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { startFreezableChromium } from "../e2e/hosts/chromium.mjs";
import { bundle, start } from "../e2e/hosts/deployed.mjs";
import { serveSite } from "../e2e/hosts/site.mjs";
import { scratch, TOKEN } from "../e2e/hosts/support.mjs";
import { command, Device, nativeHub } from "../e2e/sync.mjs";
import { syncModes } from "../e2e/sync-modes.mjs";
import { asHermes, history, LONG } from "./history.mjs";
import { memory, watchProcess, watchTabs } from "./memory.mjs";

const { values: options } = parseArgs({
  options: {
    sizes: { type: "string", default: "2000,200000" },
    hubs: { type: "string", default: "native,workerd" },
    modes: { type: "string", default: "plain,encrypted" },
    samples: { type: "string", default: "100" },
  },
});
const site = await serveSite();
const folder = scratch();
let made = 0;
const newFile = () => join(folder, `${made++}.db`);

let bundled;
/** Each starts an empty hub, and gives its address. */
const HUBS = {
  async native(stops) {
    const { url, stop } = await nativeHub(newFile(), site.url);
    stops.push(stop);
    return url;
  },
  async workerd(stops) {
    bundled ??= await bundle();
    const settings = { CHATKEEP_TOKEN: TOKEN, CHATKEEP_ORIGINS: site.url };
    return (await start({ after: (stop) => stops.push(stop) }, bundled, settings)).owner.instance.url;
  },
};

async function startHub(kind, mode, stops) {
  const url = await HUBS[kind](stops);
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, "utf8");
  const pid = children.trim().split(" ").at(-1); // the newest
  return { url, mode, peak: () => memory(pid, "VmHWM") };
}

async function startBrowser(stops) {
  const browser = await startFreezableChromium({
    userDataDir: join(folder, `profile-${made++}`),
    networkEnabled: false, // or the tab keeps every request and reply for DevTools
    protocolTimeout: 0,
  });
  stops.push(() => browser.close());
  const device = await Device.open(browser, site, "bench");
  return Object.assign(device, { growth: await watchTabs(await browser.target().createCDPSession()) });
}

/** Each does a first sync, and gives the messages that travelled and its peak memory. */
async function byCommand(hub, file) {
  const run = hub.mode.command("sync", hub.url, "--db", file, "--json", "--yes");
  const peak = watchProcess(run.child);
  return { ...JSON.parse((await run).stdout), peak: peak() };
}

async function byBrowser(hub, device) {
  const status = await device.run(syncInPage, {
    url: hub.url,
    token: TOKEN,
    consent: true,
    ...hub.mode.options,
  });
  const { most, from } = device.growth();
  return { ...status, peak: `${from} + ${most}`, traffic: await device.run(() => traffic) };
}

function syncInPage(options) {
  globalThis.traffic = { exchanges: 0, up: 0, down: 0 };
  function counting(url, init) {
    traffic.exchanges++;
    traffic.up += init.body.length;
    return fetch(url, init);
  }
  // A reply is counted on its way to the store, since a copy of the response would add to the tab's memory.
  globalThis.post ??= Worker.prototype.postMessage;
  Worker.prototype.postMessage = function (question) {
    if (question.call?.target === "/api/sync/reply") traffic.down += question.call.body.length;
    post.call(this, question);
  };
  globalThis.sync = store.sync({ ...options, fetch: counting });
  return new Promise((resolve, reject) =>
    sync.subscribe((status) =>
      status.error ? reject(status.error) : status.state === "synced" && resolve(status),
    ),
  );
}

/** Sets `shown` to the time at which the page has read a message, on hearing of a change. */
function expectInPage([session, id]) {
  globalThis.shown = new Promise((resolve) => {
    const stop = store.subscribe(async ({ sessions }) => {
      if (!sessions.includes(session)) return;
      if ((await store.listMessages(session, { limit: 1 })).messages[0].id !== id) return;
      stop();
      resolve(Date.now());
    });
  });
}

async function writeInPage([session, id]) {
  const [began, before, timer] = [Date.now(), { ...traffic }, performance.now()];
  await store.append(session, [{ id, role: "user", content: "x".repeat(200) }]);
  await sync.synced();
  return { began, before, acknowledged: performance.now() - timer };
}

/** Appends messages to the longest session one at a time, on one device while the other watches. */
async function oneAtATime(writer, reader) {
  const samples = [];
  for (let i = 0; i < options.samples; i++) {
    const place = [LONG, `new-${String(i).padStart(6, "0")}`];
    await reader.run(expectInPage, place);
    const { began, before, acknowledged } = await writer.run(writeInPage, place);
    const latency = (await reader.run(() => shown)) - began;
    await sleep(100); // so that any exchange that follows is counted
    const after = await writer.run(() => traffic);
    const used = Object.entries(after).map(([name, total]) => [name, total - before[name]]);
    samples.push({ acknowledged, latency, ...Object.fromEntries(used) });
  }
  const at = (share, name) =>
    samples.map((s) => s[name]).sort((a, b) => a - b)[Math.floor(share * samples.length)];
  const times = (name) => `${Math.round(at(0.5, name))} / ${Math.round(at(0.95, name))}`;
  return [at(0.5, "exchanges"), at(0.5, "up"), at(0.5, "down"), times("acknowledged"), times("latency")];
}

/** Edits chats in several ways, with a sync after each, and gives the hub's size over that of a backup. */
async function sizeAfterEdits(hub, device) {
  const backup = await device.run(async () => {
    const { sessions } = await store.listSessions({ limit: 20 });
    for (let i = 0; i < 200; i++) {
      const { id } = sessions[i % sessions.length];
      await store.updateSession(id, { title: `Title ${i}` });
      const draft = store.draft(id);
      for (const piece of ["A reply ", "that is streamed ", "in three pieces."]) {
        draft.append(piece);
        await draft.flush();
        await sync.now();
      }
      await draft.seal();
      await sync.synced();
    }
    let size = 0;
    for await (const piece of await store.export()) size += piece.length;
    return size;
  });
  const info = await fetch(`${hub.url}/api/store`, { headers: { Authorization: `Bearer ${TOKEN}` } });
  return ((await info.json()).used_bytes / backup).toFixed(2);
}

const row = (...cells) => `| ${cells.join(" | ")} |`;
const heading = (...cells) => `${row(...cells)}\n${"|---".repeat(cells.length)}|`;

async function measure(kind, mode, size, seed) {
  const stops = [];
  const where = [kind, mode.name, size];
  async function first(what, hub, sync, from) {
    const began = performance.now();
    const { pushed, pulled, peak, traffic } = await sync(hub, from);
    assert.ok(pushed + pulled >= size, `${what} carried only ${pushed + pulled} messages`);
    const seconds = ((performance.now() - began) / 1000).toFixed(1);
    const megabytes = traffic ? ((traffic.up + traffic.down) / 1e6).toFixed(1) : "";
    console.log(row(...where, what, seconds, megabytes, peak, hub.peak()));
  }
  try {
    const [hub, copy] = [await startHub(kind, mode, stops), newFile()];
    await copyFile(seed, copy); // which has no link yet
    await first("command, up", hub, byCommand, copy);
    await first("command, down", hub, byCommand, newFile());
    const writer = await startBrowser(stops);
    await first("Chromium, down", hub, byBrowser, writer);
    const second = await startHub(kind, mode, stops);
    await first("Chromium, up", second, byBrowser, writer);
    const reader = await startBrowser(stops);
    await byBrowser(second, reader);
    // Both index what they have received, as they would in the first idle moments.
    for (const device of [writer, reader]) await device.run(() => store.search("x"));
    const single = await oneAtATime(writer, reader);
    return row(...where, ...single, await sizeAfterEdits(second, writer));
  } finally {
    for (const stop of stops.reverse()) await stop();
  }
}

function* lines(size) {
  for (const session of history(size)) yield `${JSON.stringify(asHermes(session))}\n`;
}

console.log(
  heading(
    "Hub",
    "Mode",
    "Messages",
    "First sync",
    "Seconds",
    "Sent, MB",
    "Client's peak, MB",
    "Hub's peak so far, MB",
  ),
);
const singles = [];
for (const size of options.sizes.split(",").map(Number)) {
  const [file, seed] = [join(folder, "history.jsonl"), newFile()];
  await writeFile(file, lines(size));
  await command("import", file, "--db", seed);
  for (const kind of options.hubs.split(",")) {
    for (const mode of syncModes().filter(({ name }) => options.modes.split(",").includes(name))) {
      singles.push(await measure(kind, mode, size, seed));
    }
  }
}
console.log(
  "\nOne new message of 200 characters, from one Chromium to another. Times are ms, median / 95th percentile.\n",
);
console.log(
  heading(
    "Hub",
    "Mode",
    "Messages",
    "Exchanges",
    "Bytes up",
    "Bytes down",
    "Until synced",
    "Until shown there",
    "Hub over backup, after 1,000 edits",
  ),
);
console.log(singles.join("\n"));
site.stop();
