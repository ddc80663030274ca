// Runs an earlier release beside this one. scripts/check-upgrade.mjs builds it, and names it in CHATKEEP_EARLIER.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { generateKey } from "chatkeep";
import { startChromium } from "../hosts/chromium.mjs";
import { passphrase } from "../hosts/engines.mjs";
import { ROOT, TOKEN, until } from "../hosts/support.mjs";
import { startRelay } from "../sync.mjs";
import {
  assertConverged,
  assertGoesOn,
  assertWhole,
  readContents,
  writeHistory,
  writeMore,
} from "./history.mjs";
import { folderOf, startCommand, startNode, startSite, startTab } from "./programs.mjs";
import { HUBS } from "./recording.mjs";

const EARLIER = process.env.CHATKEEP_EARLIER;
const fileBytes = 2_400_000;

const browser = await startChromium();
after(() => browser.close());

/** Gives a function that has a program stopped when the test ends. */
const keeper = (t) => (program) => {
  t.after(program.stop);
  return program;
};

/** A hub at a fixed address, a command and a browser, all of the earlier release and in step. */
async function startAccount(t, hubKind) {
  const started = keeper(t);
  const site = started(await startSite(EARLIER));
  const relay = started(await startRelay());
  const folders = { hub: folderOf(), command: folderOf() };
  const starters = {
    hub: (root) => HUBS[hubKind](root, { folder: folders.hub, origin: site.url }),
    command: (root, key) => startCommand(root, { folder: folders.command, key }),
    browser: (root, key) => startTab(browser, Object.assign(site, { root }), { key }),
  };
  const account = {
    url: relay.url,
    async restart(name, root, key) {
      await account[name]?.stop();
      account[name] = started(await starters[name](root, key));
      relay.hub = account.hub.url;
    },
    async sync(...names) {
      for (const name of names) assert.equal(await account[name].sync(relay.url), "", name);
    },
    /** Each device writes, is refused, and still has all. It gives what they hold. */
    async refused(who) {
      const held = [];
      for (const name of DEVICES) {
        await account[name].run(writeMore, { prefix: name, who });
        held.push(await account[name].run(readContents));
        const told = await account[name].sync(relay.url);
        t.diagnostic(`the ${name} says: ${told}`);
        assert.match(told, /upgrade/);
        await assertWhole(account[name], held.at(-1));
      }
      return held;
    },
  };
  for (const name of ["hub", ...DEVICES]) await account.restart(name, EARLIER);
  for (const name of DEVICES) await account[name].run(writeHistory, { prefix: name, fileBytes });
  await account.sync("command", "browser", "command");
  return account;
}

const DEVICES = ["command", "browser"];

const label = (store, id) => store.updateSession(id, { add_tags: ["birds"], folder: "Nature" });

async function assertLabelled(program, id) {
  const { tags, folder } = await program.run((store, id) => store.getSession(id), id);
  assert.deepEqual([tags, folder], [["birds"], "Nature"]);
}

for (const hubKind of Object.keys(HUBS)) {
  test(`old devices wait for their upgrade at a new hub in the ${hubKind}, and lose nothing`, async (t) => {
    const account = await startAccount(t, hubKind);
    await account.restart("hub", ROOT);
    await account.hub.run(label, "command-fork");
    // The old device changes the same session, without knowing of its labels.
    await account.command.run((store) => store.updateSession("command-fork", { title: "Renamed" }));
    const held = await account.refused("unsent");
    for (const name of DEVICES) await account.restart(name, ROOT);
    await account.sync("command", "browser", "command");
    for (const name of DEVICES) await assertConverged(account[name], account.hub, ...held);
    await assertLabelled(account.browser, "command-fork");
  });

  test(`new devices wait for the upgrade of an old hub in the ${hubKind}, and lose nothing`, async (t) => {
    const account = await startAccount(t, hubKind);
    for (const name of DEVICES) await account.restart(name, ROOT);
    await account.command.run(label, "command-fork");
    await account.hub.run((store) => store.updateSession("command-fork", { title: "Renamed" }));
    await account.hub.run(writeMore, { prefix: "browser", who: "unfetched" });
    const held = [await account.hub.run(readContents), ...(await account.refused("unsent"))];
    const withKey = keeper(t)(await startCommand(ROOT, { key: generateKey() }));
    assert.match(await withKey.sync(account.url), /upgrade/);
    await account.restart("hub", ROOT);
    await account.sync("command", "browser", "command");
    for (const name of DEVICES) await assertConverged(account[name], account.hub, ...held);
    await assertLabelled(account.browser, "command-fork");
  });

  test(`old devices lose nothing when their account in the ${hubKind} is encrypted before their upgrade`, async (t) => {
    const account = await startAccount(t, hubKind);
    await account.restart("hub", ROOT);
    const key = generateKey();
    const mover = keeper(t)(await startNode(ROOT));
    const move = (store, options) => store.sync(options).synced();
    await mover.run(move, { url: account.url, token: TOKEN, key, moveFrom: "plaintext" });
    await mover.run(label, "command-fork");
    await mover.run(move, { url: account.url, token: TOKEN, key });
    const held = await account.refused("unsent");
    for (const name of DEVICES) await account.restart(name, ROOT, key);
    await account.sync("command", "browser", "command");
    await assertConverged(account.command, account.browser, ...held);
    await assertLabelled(account.browser, "command-fork");
  });
}

for (const options of [{}, { passphrase }]) {
  test(`an old tab works on through a new one, with ${options.passphrase ? "an encrypted" : "a plain"} store`, async (t) => {
    const started = keeper(t);
    const site = started(await startSite(EARLIER));
    const old = started(await startTab(browser, site, options));
    await old.run(writeHistory, { prefix: "device", fileBytes });
    await old.run((store) => store.createSession({ id: "busy" }));
    const before = await old.run(readContents);

    // The old tab keeps writing while the new one takes the file from it.
    await old.run(async (store) => {
      globalThis.acknowledged = [];
      globalThis.writing = (async () => {
        while (!globalThis.enough) acknowledged.push(...(await store.append("busy", [{ role: "user" }])).ids);
      })();
    });
    site.root = ROOT;
    const fresh = started(await startTab(browser, site, options));
    await fresh.run(label, "device-fork");
    const acknowledged = await old.run(async () => {
      globalThis.enough = true;
      return writing.then(() => globalThis.acknowledged);
    });
    const stored = await fresh.run((store) => store.listMessages("busy", { limit: 100_000 }));
    assert.deepEqual(
      stored.messages.map(({ id }) => id),
      acknowledged,
    );
    await assertConverged(old, fresh, before);
    await assertGoesOn(fresh, "device");

    // Left alone, it is told to reload, and harms nothing.
    const contents = await fresh.run(readContents);
    await fresh.stop();
    await assert.rejects(
      old.run((store) => store.createSession({ id: "late" })),
      /reload/,
    );
    await assertWhole(started(await startTab(browser, site, options)), contents);
  });
}

for (const [oldName, startOld] of [
  ["command", startCommand],
  ["Node", startNode],
]) {
  for (const [newName, startNew] of [
    ["command", startCommand],
    ["Node", startNode],
  ]) {
    test(`a file that the old ${oldName} still has open loses no write to the new ${newName}`, async (t) => {
      const [started, folder] = [keeper(t), folderOf()];
      const old = started(await startOld(EARLIER, { folder }));
      await old.run((store) => store.createSession({ id: "s" }));
      const fresh = await startNew(ROOT, { folder }).then(started, (error) => t.diagnostic(error.message));
      const acknowledged = [];
      for (const program of [old, fresh, old, fresh].filter(Boolean)) {
        await program
          .run((store) => store.append("s", [{ role: "user" }]))
          .then(
            ({ ids }) => acknowledged.push(...ids),
            ({ message }) => assert.match(message, /upgrade/),
          );
      }
      await Promise.all([old.stop(), fresh?.stop()]);
      const last = started(await startNew(ROOT, { folder }));
      const { messages } = await last.run((store) => store.listMessages("s"));
      assert.deepEqual(
        messages.map(({ id }) => id),
        acknowledged,
      );
      assert.deepEqual((await last.run((store) => store.check())).problems, []);
    });
  }
}

test("the old dashboard says that it must be upgraded, and the new one then syncs what it had kept", async (t) => {
  const started = keeper(t);
  const site = started(await startSite(EARLIER));
  const folder = folderOf();
  const oldHub = started(await startCommand(EARLIER, { folder, origin: site.url }));
  const relay = started(await startRelay(oldHub.url));
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(`${site.url}/`);
  await page.getByRole("button", { name: "Try a sample history" }).click();
  await page.getByText("Try the sweep").waitFor();
  await page.evaluate(() => navigator.serviceWorker.ready);
  await page.goto(`${site.url}/#/settings`);
  await page.getByRole("region", { name: "Sync" }).getByLabel("Hub address").fill(relay.url);
  await page.getByRole("region", { name: "Sync" }).getByLabel("Token").fill(TOKEN);
  await page.getByRole("button", { name: "Start syncing" }).click();
  await page.getByText("Up to date").first().waitFor();

  const before = await oldHub.run(readContents);
  await oldHub.stop();
  const hub = started(await startCommand(ROOT, { folder, origin: site.url }));
  relay.hub = hub.url;
  await page.evaluate(async () => {
    const store = await (await import("/chatkeep.js")).open("default");
    await store.createSession({ id: "unsent" });
    await store.append("unsent", [{ role: "user", content: "Written while the hub was newer" }]);
  });
  await page
    .getByText(/upgrade/)
    .first()
    .waitFor();

  site.root = ROOT;
  await page.reload(); // from the service worker's cache, which then finds the new release
  await page.getByRole("button", { name: "Reload" }).click();
  await until("the hub has the message", () =>
    hub.run((store) => store.getSession("unsent")).catch(() => false),
  );
  await page.getByText("Up to date").first().waitFor();
  await assertConverged(hub, hub, before);
});
