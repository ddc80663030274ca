// What earlier releases left behind opens whole, and syncs on. scripts/check-upgrade.mjs makes the recordings.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { after, describe, test } from "node:test";
import { startChromium } from "./hosts/chromium.mjs";
import { unless } from "./hosts/index.mjs";
import { ROOT, TOKEN } from "./hosts/support.mjs";
import { startRelay } from "./sync.mjs";
import { assertConverged, assertGoesOn, assertWhole } from "./upgrade/history.mjs";
import { folderOf, startCommand, startNode, startSite, startTab } from "./upgrade/programs.mjs";
import { HUBS, loadRecording } from "./upgrade/recording.mjs";

const recordings = process.env.CHATKEEP_RECORDINGS ?? join(import.meta.dirname, "upgrade/testdata");

let browser;
after(() => browser?.close());

for (const file of readdirSync(recordings)) {
  describe(`what release ${basename(file, ".json.br")} left`, () => {
    for (const pair of loadRecording(join(recordings, file))) {
      const { device, hub, passphrase } = pair;
      const name = `${passphrase ? "an encrypted" : "a plain"} store of the ${device.kind}, and its hub's in the ${hub.kind}`;
      const skip =
        (device.kind === "browser" && unless("chromium")) || (hub.kind === "worker" && unless("workerd"));
      test(`${name}, open whole and sync on`, { skip }, (t) => upgrade(t, pair));
    }
  });
}

async function upgrade(t, { passphrase, requests, refusal, ...left }) {
  const started = (program) => {
    t.after(program.stop);
    return program;
  };
  const { files, contents, kind } = left.device;
  assert.ok(hasLog(files), "the recording has no log to recover");
  const site = started(await startSite(ROOT));
  const hub = started(
    await HUBS[left.hub.kind](ROOT, { folder: folderOf(left.hub.files), origin: site.url }),
  );
  const relay = started(await startRelay(hub.url));

  let device;
  if (kind === "browser") {
    browser ??= await startChromium();
    device = started(await startTab(browser, site, { files, passphrase }));
  } else {
    // The command and Node open each other's files.
    const [own, other] = kind === "node" ? [startNode, startCommand] : [startCommand, startNode];
    await assertWhole(started(await other(ROOT, { folder: folderOf(files), passphrase })), contents);
    device = started(await own(ROOT, { folder: folderOf(files), passphrase }));
  }

  // A device that has not been upgraded is told to be, and so is a hub.
  for (const body of requests) {
    const headers = { Authorization: `Bearer ${TOKEN}` };
    const response = await fetch(`${hub.url}/api/sync`, { method: "POST", headers, body });
    assert.equal(response.status, 400);
    assert.match((await response.json()).detail, /upgrade chatkeep on this device/);
  }
  relay.meddle = (_, response) =>
    response.writeHead(refusal.status, { "Content-Type": refusal.type }).end(refusal.text);
  assert.match(await device.sync(relay.url), /upgrade chatkeep on the hub/);
  relay.meddle = undefined;
  await assertWhole(device, contents);
  await assertWhole(hub, left.hub.contents);

  await assertGoesOn(device, "device");
  await assertGoesOn(hub, "hub");
  assert.equal(await device.sync(relay.url), ""); // without asking for consent, or for a key
  await assertConverged(device, hub, contents, left.hub.contents);
}

/** In a browser, a plain store's files have random names, and the real one in a header of 4 KiB. */
function hasLog(files) {
  return Object.entries(files).some(([path, base64]) => {
    const bytes = Buffer.from(base64, "base64");
    return bytes.length > 8192 && (path.endsWith("-wal") || bytes.subarray(0, 100).includes("-wal"));
  });
}
