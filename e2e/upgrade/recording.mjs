// A recording holds what an earlier release left behind: for each kind of device, its files and its hub's, what
// the release read from each, some of the device's requests, and the hub's answer to a newer device.
// Each side has writes that the other lacks.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import { passphrase } from "../hosts/engines.mjs";
import { readReply, TOKEN } from "../hosts/support.mjs";
import { startRelay } from "../sync.mjs";
import { readContents, writeHistory, writeMore } from "./history.mjs";
import { folderOf, startCommand, startNode, startSite, startTab, startWorker } from "./programs.mjs";

export const HUBS = { command: startCommand, worker: startWorker };

/** A `kept` pair is in the recordings that are checked in. */
const PAIRS = [
  { device: "command", hub: "command", kept: true },
  { device: "command", hub: "command", passphrase },
  { device: "node", hub: "command" },
  { device: "node", hub: "command", passphrase, kept: true },
  { device: "browser", hub: "worker", kept: true },
  { device: "browser", hub: "command", passphrase, kept: true },
];

/** Records the build in `root`. A `small` recording has fewer pairs, and no large file where that would not compress. */
export async function record(root, browser, { small }) {
  const pairs = [];
  for (const { kept, ...pair } of PAIRS) {
    const fileBytes = small && pair.passphrase ? 4000 : 2_400_000;
    if (kept || !small) pairs.push(await recordPair(root, browser, pair, fileBytes));
  }
  return pairs;
}

async function recordPair(root, browser, kinds, fileBytes) {
  const site = await startSite(root);
  const hub = await HUBS[kinds.hub](root, { origin: site.url });
  const relay = await startRelay(hub.url);
  const start = {
    command: startCommand,
    node: startNode,
    browser: (_, options) => startTab(browser, site, options),
  };
  const options = { folder: folderOf(), passphrase: kinds.passphrase };
  let device;
  try {
    device = await start[kinds.device](root, options);
    await hub.run(writeHistory, { prefix: "hub", fileBytes });
    await device.run(writeHistory, { prefix: "device", fileBytes });
    assert.equal(await device.sync(relay.url), "");
    if (kinds.passphrase && kinds.device !== "command") {
      // Closing empties the log, which would not compress.
      await device.run((store) => store.close());
      await device.stop();
      device = await start[kinds.device](root, options);
    }
    await hub.run(writeMore, { prefix: "device", who: "unfetched" });
    await device.run(writeMore, { prefix: "device", who: "unsent" });
    const requests = [
      relay.exchanges[0],
      relay.exchanges.find(({ sent }) => sent.includes('"type":"message"')),
    ];
    const refusal = await refusalOfNewerDevice(hub, requests[0].sent);
    return {
      passphrase: kinds.passphrase,
      device: await leftBy(device, kinds.device),
      hub: await leftBy(hub, kinds.hub),
      requests: requests.map(({ sent }) => sent),
      refusal,
    };
  } finally {
    await Promise.all([device?.stop(), hub.stop(), relay.stop(), site.stop()]);
  }
}

/** Asks as a device would that speaks the next version of the protocol. */
async function refusalOfNewerDevice(hub, request) {
  const body = request.replace(/(?<="version":)\d+/, (version) => Number(version) + 1);
  const headers = { Authorization: `Bearer ${TOKEN}` };
  return readReply(await fetch(`${hub.url}/api/sync`, { method: "POST", headers, body }));
}

async function leftBy(program, kind) {
  const contents = await program.run(readContents);
  await program.stop();
  return { kind, contents, files: await program.files() };
}

// Files are stored as Latin-1 text, since base64 would hide their repeats from the compressor.
const recode = (from, to) => (key, value) =>
  key === "files"
    ? Object.fromEntries(
        Object.entries(value).map(([path, text]) => [path, Buffer.from(text, from).toString(to)]),
      )
    : value;

export function saveRecording(path, recording) {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };
  writeFileSync(path, brotliCompressSync(JSON.stringify(recording, recode("base64", "latin1")), { params }));
}

export function loadRecording(path) {
  return JSON.parse(brotliDecompressSync(readFileSync(path)), recode("latin1", "base64"));
}
