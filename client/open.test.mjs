// What only a store in the browser has. The routes themselves are tested in e2e/.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { startChromium } from "../e2e/hosts/chromium.mjs";
import { unless } from "../e2e/hosts/index.mjs";
import { serveSite } from "../e2e/hosts/site.mjs";
import { until } from "../e2e/hosts/support.mjs";

describe("open", { skip: unless("chromium"), concurrency: true }, () => {
  let browser;
  let site;
  before(async () => {
    [browser, site] = await Promise.all([startChromium(), serveSite()]);
  });
  after(async () => {
    await browser.close();
    site.stop();
  });

  /** A page with `chatkeep` loaded, and `failure(promise)` to describe a rejection. */
  async function newPage(library = "/chatkeep.js") {
    const page = await browser.newPage();
    await page.goto(`${site.url}/blank.html`);
    await page.evaluate(async (library) => {
      globalThis.chatkeep = await import(library);
      globalThis.failure = (promise) => promise.then(String, (e) => `${e.name} ${e.code}: ${e.message}`);
    }, library);
    return page;
  }

  test("it works under a sub-path, on a server that does not know the wasm type", async () => {
    const asked = [];
    await browser.route("**/app/v1/*", async (route) => {
      const url = route.request().url().replace("/app/v1", "");
      asked.push(new URL(url).pathname);
      const contentType = url.endsWith(".wasm") ? "application/octet-stream" : "text/javascript";
      await route.fulfill({ body: Buffer.from(await (await fetch(url)).arrayBuffer()), contentType });
    });
    const page = await newPage("/app/v1/chatkeep.js");
    assert.equal(await page.evaluate(async () => (await (await chatkeep.open("sub")).stats()).total), 0);
    assert.deepEqual(asked.sort(), [
      "/chatkeep-worker.js",
      "/chatkeep.js",
      "/chatkeep.wasm",
      "/sqlite3.wasm",
    ]);
  });

  test("a failed download is named, and leaves the store free to open again", async () => {
    const page = await newPage();
    await page.route("**/chatkeep.wasm", (route) => route.fulfill({ status: 404 }));
    const open = () => page.evaluate(() => failure(chatkeep.open("retry").then(() => "opened")));
    assert.match(await open(), /unavailable: cannot load .*chatkeep\.wasm.*404/);
    await page.unrouteAll();
    assert.equal(await open(), "opened");
  });

  test("files that are released late are waited for, and never deleted", async (t) => {
    const busyOnce = `{
      const { prototype } = FileSystemFileHandle;
      const create = prototype.createSyncAccessHandle;
      let calls = 0;
      prototype.createSyncAccessHandle = async function () {
        if (++calls === 2) throw new DOMException("held", "NoModificationAllowedError");
        return create.call(this);
      };
    }`;
    const rewrite = (path, bytes) => (path === "/chatkeep-worker.js" ? busyOnce + bytes : bytes);
    const flaky = await serveSite({ rewrite });
    t.after(flaky.stop);
    const page = await browser.newPage();
    await page.goto(`${flaky.url}/blank.html`);
    const total = await page.evaluate(async () => {
      const { open } = await import("/chatkeep.js");
      const store = await open();
      await store.createSession();
      await store.close();
      return (await (await open()).stats()).total;
    });
    assert.equal(total, 1);
  });

  test("an import reports progress, lets other calls through, and can be stopped and finished", async () => {
    const page = await newPage();
    const seen = await page.evaluate(async () => {
      const store = await chatkeep.open("import");
      const line = (i) =>
        `${JSON.stringify({ messages: [{ role: "user", content: `${i}`.padEnd(9000) }] })}\n`;
      const file = new Blob(Array.from({ length: 600 }, (_, i) => line(i)));
      const stop = new AbortController();
      const reports = [];
      let during;
      const onProgress = (report) => {
        during ??= store.stats();
        if (reports.push(report) === 2) stop.abort();
      };
      const stopped = await failure(store.import(file, { onProgress, signal: stop.signal }));
      return { stopped, reports, size: file.size, during: await during, again: await store.import(file) };
    });
    const [first, second] = seen.reports;
    assert.match(seen.stopped, /^AbortError/);
    assert.equal(first.total_bytes, seen.size);
    assert.equal(seen.during.total, first.sessions);
    assert.ok(first.sessions < second.sessions && second.sessions < 600);
    assert.deepEqual([seen.again.unchanged, seen.again.imported], [second.sessions, 600 - second.sessions]);
  });

  test("any user id names a store of its own, and a simple name is its folder's", async () => {
    const page = await newPage();
    const names = ["auth0|123", "auth0_123", "auth0/123", `${"会".repeat(255)}\ud800`];
    const seen = await page.evaluate(async (json) => {
      const counts = [];
      for (const name of [...JSON.parse(json), "auth0|123"]) {
        const store = await chatkeep.open(name);
        counts.push((await store.stats()).total);
        await store.createSession();
        await store.close();
      }
      const home = await (await navigator.storage.getDirectory()).getDirectoryHandle("chatkeep");
      return { counts, folders: await Array.fromAsync(home.keys()) };
    }, JSON.stringify(names));
    assert.deepEqual(seen.counts, [0, 0, 0, 0, 1]);
    // A change to either would hide the stores that browsers already have.
    assert.ok(seen.folders.includes("auth0_123.store"));
    assert.ok(seen.folders.includes("auth0_123~754fb9dcc673e19eb42dddaac430e216.store"));
  });

  test("a store named by a user id can be set aside, and its copy opened and deleted", async () => {
    const page = await newPage();
    const seen = await page.evaluate(async () => {
      const name = "ada@example.com";
      const store = await chatkeep.open(name);
      await store.createSession();
      await store.close();
      const copy = await chatkeep.setAside(name);
      const listed = await chatkeep.damagedCopies(name);
      const kept = await chatkeep.open(copy);
      const { total } = await kept.stats();
      await kept.close();
      return { copy, listed, total };
    });
    const copy = "ada@example.com.damaged-1";
    assert.deepEqual(seen, { copy, listed: [copy], total: 1 });
    // The browser may release the closed copy's files late.
    const deleted = (copy) =>
      chatkeep.deleteDamagedCopy(copy).then(
        () => true,
        () => false,
      );
    await until("the copy is deleted", () => page.evaluate(deleted, copy));
    assert.deepEqual(await page.evaluate(() => chatkeep.damagedCopies("ada@example.com")), []);
  });

  test("a bad name or an unknown option is refused", async () => {
    const page = await newPage();
    assert.match(await page.evaluate(() => failure(chatkeep.open(""))), /invalid: a store's name/);
    assert.match(await page.evaluate(() => failure(chatkeep.open("a", { x: 1 }))), /invalid: .*"x"/);
  });
});
