// What else befalls a page: suspension, a new release, a trap, no network, no OPFS.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { has } from "./driver.mjs";
import { startChromium, startFreezableChromium } from "./hosts/chromium.mjs";
import { unless } from "./hosts/index.mjs";
import { serveSite } from "./hosts/site.mjs";
import { ROOT, until } from "./hosts/support.mjs";
import { importFiller, Tabs } from "./tabs.mjs";

const { version } = JSON.parse(readFileSync(`${ROOT}/package.json`));

function replaced(bytes, ...pairs) {
  let text = bytes.toString("latin1");
  for (const [old, now] of pairs) {
    assert.ok(text.includes(old), `the build no longer has ${old}`);
    text = text.replaceAll(old, now);
  }
  return Buffer.from(text, "latin1");
}

/** A later release, which marks a store that it makes as having the next format. */
function nextRelease(path, bytes) {
  if (path.endsWith(".js")) return replaced(bytes, [`"${version}"`, '"1000.0.0"']);
  if (path !== "/chatkeep.wasm") return bytes;
  return replaced(
    bytes,
    ["chatkeep SET format = ?", "chatkeep SET format=?+1"],
    ["SELECT format FROM", "SELECT 2      FROM"],
    ["SELECT format, ", "SELECT 2     , "],
  );
}

// Traps the module at each statement for whose SQL `trapIf` is true.
const TRAPPABLE = `
  globalThis.trapIf = () => false;
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct(Instance, [module, imports]) {
      if (!imports.chatkeep) return new Instance(module, imports);
      const { define, start } = imports.chatkeep;
      const statements = [];
      imports.chatkeep.define = (id, at, size) => {
        statements[id] = new TextDecoder().decode(new Uint8Array(instance.exports.memory.buffer, at, size));
        define(id, at, size);
      };
      imports.chatkeep.start = (id, ...rest) => {
        if (trapIf(statements[id])) throw new WebAssembly.RuntimeError("unreachable");
        start(id, ...rest);
      };
      const instance = new Instance(module, imports);
      return instance;
    },
  });`;

const create = (page, id) => page.evaluate((id) => store.createSession({ id }), id);
const total = (page) => page.evaluate(async () => (await store.stats()).total);

describe("a page", { skip: unless("chromium"), timeout: 600_000 }, () => {
  let browser;
  before(async () => {
    browser = await startChromium(undefined, {
      full: true,
      ignoreDefaultArgs: ["--disable-back-forward-cache"],
    });
  });
  after(() => browser.close());

  async function tabsOf(t, rewrite, within = browser) {
    const site = await serveSite({ rewrite });
    t.after(site.stop);
    return new Tabs(t, within, site);
  }

  test("a frozen owner hands the store on, and finishes its export when it wakes", async (t) => {
    const freezable = await startFreezableChromium();
    const tabs = await tabsOf(t, undefined, freezable);
    t.after(() => freezable.close());
    const [first, second] = [await tabs.open(), await tabs.open()];
    await first.evaluate(importFiller, 100);
    await create(first, "0");
    const whole = await first.evaluate(async () => new Response(await store.export()).text());
    const begin = async () => {
      const stream = await store.export();
      const reader = stream.getReader();
      const { value } = await reader.read();
      reader.releaseLock();
      globalThis.finish = async () => new Blob([value, ...(await Array.fromAsync(stream))]).text();
    };
    async function whileFrozen(page, act) {
      const session = await page.createCDPSession();
      await session.send("Page.setWebLifecycleState", { state: "frozen" });
      await tabs.owner([page === first ? second : first]);
      await act();
      await session.send("Page.setWebLifecycleState", { state: "active" });
    }

    await first.evaluate(begin);
    await whileFrozen(first, async () => assert.equal(await total(second), 101));
    assert.equal(await first.evaluate("finish()"), whole);

    // What has been handed over cannot be taken back, so a stream that would not join up fails.
    await second.evaluate(begin);
    await whileFrozen(second, () => first.evaluate(() => store.updateSession("0", { title: "Changed" })));
    await assert.rejects(second.evaluate("finish()"), /start the export again/);
  });

  test("an owner in the back/forward cache hands the store on, and rejoins when it is back", async (t) => {
    const tabs = await tabsOf(t);
    const [first, second] = [await tabs.open(), await tabs.open()];
    await first.evaluate(async () => {
      await store.attach((await store.createSession({ id: "s" })).id);
      addEventListener("pageshow", async () => {
        await store.createSession({ id: "back" });
      });
    });
    const session = await browser.newCDPSession(first);
    const run = (expression) => session.send("Runtime.evaluate", { expression });
    const ended = () => second.evaluate(async () => (await store.getSession("s")).end_reason);
    await run("location.href = '/icon.svg'");
    await until("the tab is detached", async () => {
      await second.evaluate(() => store.maintain({ reap_after_seconds: 0 }));
      return ended();
    });
    await run("history.back()");
    await until("the tab is attached again", async () => (await total(second)) === 2 && !(await ended()));
  });

  test("a tab takes the store over with no network", async (t) => {
    const tabs = await tabsOf(t);
    const [first, second] = [await tabs.open(), await tabs.blank()];
    const downloaded = ["chatkeep.wasm", "sqlite3.wasm"].map((file) =>
      second.waitForEvent("requestfinished", (request) => request.url().endsWith(file)),
    );
    await Promise.all([second.waitForEvent("worker"), ...downloaded, tabs.open(second), create(first, "s")]);
    tabs.site.stop();
    await first.evaluate(() => store.close());
    assert.equal(await total(second), 1);
  });

  test("a newer release takes the store over, and the older tab works on through it", async (t) => {
    let deployed = false;
    const tabs = await tabsOf(t, (path, bytes) => (deployed ? nextRelease(path, bytes) : bytes));
    const older = await tabs.open();
    await create(older, "before");
    deployed = true;
    const newer = await tabs.open();
    assert.equal(await tabs.owner([older, newer]), newer);
    await create(older, "after");
    assert.equal(await total(newer), 2);
    await tabs.close(newer);
    await assert.rejects(total(older), /the site 1000\.0\.0; reload the page/);
  });

  test("an older release never writes to a newer format, nor keeps it from a newer tab", async (t) => {
    let deployed = true;
    const tabs = await tabsOf(t, (path, bytes) => (deployed ? nextRelease(path, bytes) : bytes));
    const newer = await tabs.open();
    deployed = false;
    const older = await tabs.open();
    await create(older, "through-the-newer");
    await tabs.close(newer);
    await assert.rejects(create(older, "refused"), /from a newer release/);
    await assert.rejects(tabs.open(), /from a newer release/);
    deployed = true;
    assert.equal(await total(await tabs.open()), 1);
    assert.equal(await total(older), 1);
  });

  for (const memory of [false, true]) {
    test(`a trapped call is rolled back, and the next call works (memory: ${memory})`, async (t) => {
      const tabs = await tabsOf(t, (path, bytes) => (path.endsWith("worker.js") ? TRAPPABLE + bytes : bytes));
      const page = await tabs.open(undefined, { memory });
      await create(page, "s");
      const [worker] = page.workers();
      const append = () => page.evaluate(() => store.append("s", [{ role: "user" }, { role: "assistant" }]));

      await worker.evaluate(`void (trapIf = (sql) => /UPDATE sessions/.test(sql))`);
      await assert.rejects(append(), /module crashed/);
      has(await page.evaluate(() => store.getSession("s")), { stored_count: 0 });

      // A trap that does not come back is not even seen, before the commit or after it.
      let traps = 0;
      do {
        await worker.evaluate(`globalThis.left = ${++traps}; void (trapIf = () => --left === 0)`);
        has(await append(), { stored_count: 2 * traps });
      } while (await worker.evaluate("(trapIf = () => false), left <= 0"));
      assert.ok(traps > 3);
      has(await page.evaluate(() => store.check()), { ok: true });
    });
  }

  test("without OPFS open fails clearly, and a store in memory must be asked for", async (t) => {
    const refusing = `navigator.storage.getDirectory = async () => { throw new DOMException("no", "SecurityError"); };`;
    const tabs = await tabsOf(t, (path, bytes) => (path.endsWith("worker.js") ? refusing + bytes : bytes));
    const page = await tabs.blank();
    await assert.rejects(tabs.open(page), /no OPFS, where { memory: true }/);
    await page.evaluate("delete StorageManager.prototype.getDirectory; delete Navigator.prototype.locks");
    await assert.rejects(tabs.open(page), /needs a browser with OPFS.*memory: true/);

    await tabs.open(page, { memory: true });
    await create(page, "s");
    assert.equal(await total(page), 1);
    has(await page.evaluate(() => store.storage()), { kind: "memory" });
    assert.equal(await total(await tabs.open(page, { memory: true })), 0);
  });

  test("the storage report gives the browser's answer, and the room that is used and left", async (t) => {
    const tabs = await tabsOf(t);
    const page = await tabs.open(undefined, { persist: false });
    const report = () => page.evaluate(() => store.storage());
    const { usage, quota, ...rest } = await report();
    assert.deepEqual(rest, { kind: "opfs", encrypted: false, persistence: "not_asked" });
    assert.ok(usage > 0 && usage < quota);

    await tabs.open(page);
    await until("the browser has said no", async () => (await report()).persistence === "denied");
    const session = await browser.newCDPSession(page);
    await session.send("Browser.grantPermissions", {
      origin: tabs.site.url,
      permissions: ["durableStorage"],
    });
    has(await report(), { persistence: "granted" });
  });
});
