// The dashboard as an app: under a sub-path, with the network off, and through an update.
import assert from "node:assert/strict";
import { appendFileSync, cpSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { addOffline } from "../scripts/offline.mjs";
import { serveModel } from "./chat-model.mjs";
import { ChatPage } from "./chat-page.mjs";
import { startChromium } from "./hosts/chromium.mjs";
import { built, scratch, until } from "./hosts/support.mjs";
import { hostSite } from "./offline-host.mjs";

const SEALED = "chatkeep-sealed.test";

/** A copy of the site whose scripts end in the release's name, with a chunk that no other release has. */
async function release(name, from = built("site")) {
  const folder = scratch();
  cpSync(from, folder, { recursive: true });
  for (const file of ["main.js", "chatkeep-worker.js"]) appendFileSync(join(folder, file), `\n//${name}`);
  rmSync(join(folder, "part-first.js"), { force: true });
  for (const file of [SEALED, `part-${name}.js`]) writeFileSync(join(folder, file), `//${name}`);
  await addOffline(folder);
  return folder;
}

const ending = ({ page }, file) =>
  page.evaluate(async (file) => (await (await fetch(file)).text()).split("//").at(-1), file);

const cachedFiles = ({ page }) =>
  page.evaluate(async () => {
    const name = (await caches.keys()).find((key) => key.includes("files"));
    return (await (await caches.open(name)).keys()).map(({ url }) => new URL(url).pathname.split("/").at(-1));
  });

async function importChat({ page }, content) {
  const file = JSON.stringify({ messages: [{ role: "user", content }] });
  const report = await page.evaluate(async (file) => {
    const store = await (await import("./chatkeep.js")).open();
    return store.import(file).finally(() => store.close());
  }, file);
  assert.equal(report.imported, 1);
}

/** Looks for a new release as coming back to the tab does, and gives the state that its worker ends in. */
const update = ({ page }) =>
  page.evaluate(async () => {
    const registration = await navigator.serviceWorker.ready;
    return new Promise((resolve) => {
      registration.onupdatefound = () => {
        registration.installing.onstatechange = ({ target: { state } }) =>
          (state === "activated" || state === "redundant") && resolve(state);
      };
      document.dispatchEvent(new Event("visibilitychange"));
    });
  });

describe("the installed app", { timeout: 300_000 }, () => {
  const profile = scratch();
  let browser, host, model, first, chat;

  before(async () => {
    first = await release("first");
    [browser, host, model] = await Promise.all([
      startChromium(profile, { full: true }),
      hostSite(first),
      serveModel(),
    ]);
    chat = await ChatPage.open(browser, host.url);
    await chat.kept();
  });
  after(() => Promise.all([browser.close(), host.stop(), model.stop()]));

  test("can be installed", async () => {
    const devtools = await browser.newCDPSession(chat.page);
    assert.deepEqual((await devtools.send("Page.getInstallabilityErrors")).installabilityErrors, []);
    const { errors, manifest } = await devtools.send("Page.getAppManifest");
    assert.deepEqual([errors, manifest.startUrl], [[], host.url]);
    assert.equal(await chat.page.getByText("A new version").count(), 0);
  });

  test("keeps every file but the optional modules, and nothing from the API or another origin", async () => {
    assert.notEqual(await ending(chat, "api/sessions"), await ending(chat, "api/sessions"));
    await ending(chat, `${model.url}/models`);
    const expected = readdirSync(first).filter(
      (name) => !/^(sw\.js|_headers|chatkeep-(sealed|formats)\..*)$/.test(name),
    );
    assert.deepEqual((await cachedFiles(chat)).sort(), expected.sort());

    assert.equal(await ending(chat, SEALED), "first");
    await until("its first use has kept it", async () => (await cachedFiles(chat)).includes(SEALED));
  });

  test("keeps the module for other formats from its first use", async () => {
    await importChat(chat, "online");
    await until("it is kept", async () => (await cachedFiles(chat)).includes("chatkeep-formats.wasm"));
  });

  test("works after one visit with the network off, and chats with a model on the device", async () => {
    await browser.close();
    host.folder = null;
    browser = await startChromium(profile, { full: true, offline: true });
    chat = await ChatPage.open(browser, `${host.url}?from=icon#/new`);
    await importChat(chat, "offline");
    await chat.useModel(model);
    await chat.send("Are you there?");
    await chat.alert.waitFor();

    await browser.setOffline(false); // that cuts off loopback too; the site's host stays away
    await chat.button("Try again").click();
    await model.say("<think>Say so</think>Right **here**, at $x$.");
    await chat.live.locator("strong", { hasText: "here" }).waitFor();
    await chat.live.locator(".katex").waitFor();
    assert.equal(
      await chat.page.evaluate(async () => (await document.fonts.load("italic 1em KaTeX_Math")).length),
      1,
    );
    await chat.live.getByText("Reasoning").click();
    await chat.live.getByText("Say so", { exact: true }).waitFor();
    assert.deepEqual(chat.crashes, []);
  });

  test("does not take up a release that has only half arrived", async () => {
    const half = await release("half", first);
    cpSync(join(first, "main.js"), join(half, "main.js"));
    host.folder = half;
    assert.equal(await update(chat), "redundant");
    assert.equal(await ending(chat, "chatkeep-worker.js"), "first");
  });

  test("updates without stranding an open tab, and then drops the old files", async () => {
    host.folder = await release("second", first);
    host.asked.length = 0;
    assert.equal(await update(chat), "activated");
    assert.ok(host.asked.includes("main.js") && !host.asked.includes("chatkeep.wasm"));
    host.folder = null;

    const newer = await ChatPage.open(browser, chat.page.url());
    await newer.live.getByText("Are you there?").waitFor();
    const devtools = await browser.newCDPSession(chat.page);
    await devtools.send("ServiceWorker.enable");
    await devtools.send("ServiceWorker.stopAllWorkers"); // as the browser does when it is idle
    for (const file of ["main.js", "chatkeep-worker.js", SEALED]) {
      assert.deepEqual([await ending(chat, file), await ending(newer, file)], ["first", "second"]);
    }
    assert.equal(await ending(chat, "part-first.js"), "first");
    await chat.exchange(model, "And in the old tab?", "Here too.");
    await newer.live.getByText("Here too.").waitFor();

    await Promise.all([chat.page.waitForEvent("load"), chat.button("Reload").click()]);
    assert.equal(await ending(chat, "main.js"), "second");
    await until("the first release is gone", async () => {
      await newer.page.goto(`${host.url}manifest.json`);
      return !(await cachedFiles(chat)).includes("part-first.js");
    });
    await chat.live.getByText("Here too.").waitFor();
  });
});
