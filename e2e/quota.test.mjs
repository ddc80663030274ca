// The built library in Chromium, on a quota of a few megabytes.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { startChromium } from "./hosts/chromium.mjs";
import { ENGINES } from "./hosts/engines.mjs";
import { serveSite } from "./hosts/site.mjs";

const MIB = 1 << 20;
const SOAK = Number(process.env.CHATKEEP_SOAK ?? 1);
const options = { timeout: 180_000 * SOAK };

/** Makes a test for each engine. The encrypted one is slower, and leaves the `lesser` tests to a soak. */
function onBoth(name, run, lesser = false) {
  test(name, options, (t) => run(t, ENGINES.default));
  if (lesser && !process.env.CHATKEEP_SOAK) return;
  test(`${name}, encrypted`, options, (t) => run(t, ENGINES.encrypted));
}

let browser;
before(async () => {
  browser = await startChromium();
});
after(() => browser.close());

/** A page on an origin of its own, and so with a quota of its own. */
async function visit(t, quota, engine = ENGINES.default, inWorker = "") {
  const site = await serveSite({
    rewrite: (path, bytes) => (path === engine.worker ? inWorker + bytes : bytes),
  });
  const page = await browser.newPage();
  t.after(async () => {
    await page.close();
    site.stop();
  });
  await page.goto(`${site.url}/blank.html`);
  const devtools = await browser.newCDPSession(page);
  const setQuota = (quotaSize) =>
    devtools.send("Storage.overrideQuotaForOrigin", { origin: site.url, quotaSize });
  await setQuota(quota);
  const open = async () => {
    await page.evaluate(`globalThis.prose = ${prose}; undefined`);
    await page.evaluate(async (options) => {
      globalThis.store = await (await import("/chatkeep.js")).open("default", options);
    }, engine.options);
  };
  await engine.prepare(page, "default");
  await open();
  const send = (target, body) =>
    page.evaluate(
      async ([target, body]) => {
        const [method, path] = target.split(" ");
        const response = await store.fetch(path, { method, body: body && JSON.stringify(body) });
        return { status: response.status, text: await response.text() };
      },
      [target, body],
    );
  const ok = async (target, body) => {
    const { status, text } = await send(target, body);
    assert.equal(status, 200, `${target}: ${text.slice(0, 300)}`);
    return target.includes("/export") ? text : JSON.parse(text);
  };
  const close = () => page.evaluate("store.close()");
  const reload = async () => {
    await page.reload();
    await open();
  };
  return { page, close, reload, send, ok, setQuota };
}

/** A turn of about so many bytes, the same for the same seed. */
function prose(first, seed, size) {
  let content = first;
  for (let n = seed + 1; content.length < size; ) {
    n = (n * 48271) % 2147483647;
    content += ` w${(n % (1 + ((n >> 8) % 20000))).toString(36)}`;
  }
  return { role: "user", content };
}

/** Appends until not even one turn fits. Returns how many were acknowledged, and how the rest were refused. */
async function fillUp([session, word]) {
  let acknowledged = 0;
  const refusals = new Set();
  for (const batch of [100, 100, 10, 10, 1, 1]) {
    for (; ; acknowledged += batch) {
      const messages = Array.from({ length: batch }, (_, i) => prose(word, acknowledged + i, 2000));
      try {
        await store.append(session, messages);
      } catch (error) {
        refusals.add(`${error.status} ${error.code}`);
        break;
      }
    }
  }
  return { acknowledged, refusals: [...refusals] };
}

/** Takes what is left of the quota, as the rest of an app might. */
async function takeTheRest() {
  const root = await navigator.storage.getDirectory();
  for (let size = 1 << 30; size >= 256; size /= 2) {
    try {
      const file = await (await root.getFileHandle(`other-${size}`, { create: true })).createWritable();
      await file.truncate(size);
      await file.close();
    } catch (error) {
      if (error.name !== "QuotaExceededError") throw error;
    }
  }
  const { usage } = await navigator.storage.estimate();
  return usage;
}

/** Which of the words are in the bytes of the store's files, and how large those are. */
async function scanFiles(words) {
  let bytes = "";
  // A read fails if upkeep writes to the file meanwhile, as when it builds the index again.
  const read = async (entry, tries = 200) =>
    (await entry.getFile()).arrayBuffer().catch((error) => {
      if (error.name !== "NotReadableError" || tries === 0) throw error;
      return read(entry, tries - 1);
    });
  const walk = async (folder) => {
    for await (const entry of folder.values()) {
      if (entry.kind === "directory") await walk(entry);
      else bytes += new TextDecoder("latin1").decode(await read(entry));
    }
  };
  await walk(await (await navigator.storage.getDirectory()).getDirectoryHandle("chatkeep"));
  return { found: words.filter((word) => bytes.includes(word)), size: bytes.length };
}

const interruptions = {
  "at once": async () => {},
  "after a reload": (site) => site.reload(),
  "after the app has taken every byte that a closed store left": async (site, quota) => {
    await site.close();
    assert.ok((await site.page.evaluate(takeTheRest)) > quota - 4096);
    await site.reload();
  },
};

for (const [when, interrupt] of Object.entries(interruptions)) {
  onBoth(
    `a full quota loses nothing, and a purge makes room ${when}`,
    async (t, engine) => {
      const quota = 18 * MIB * SOAK;
      const site = await visit(t, quota, engine);
      const { page, ok, send } = site;
      for (const id of ["kept", "large"]) await ok("POST /api/sessions", { id });
      await ok("POST /api/sessions/kept/messages", {
        messages: [prose("keepsake", 0, 100), { id: "oops", role: "user", content: "quuxquux" }],
      });
      // The search index takes its part of the room before the rest is filled.
      const early = Array.from({ length: 500 }, (_, i) => prose("xyzzyplugh", i, 2000));
      await ok("POST /api/sessions/large/messages", { messages: early });
      await ok("GET /api/sessions/search?q=keepsake");
      const { acknowledged, refusals } = await page.evaluate(fillUp, ["large", "xyzzyplugh"]);
      assert.deepEqual(refusals, ["507 storage_full"]);
      t.diagnostic(`soak: ${early.length + acknowledged} turns of 2 kB fitted a quota of ${quota / MIB} MiB`);

      await interrupt(site, quota);
      const late = { messages: [prose("latecomer", 0, MIB)] };
      assert.equal((await send("POST /api/sessions/kept/messages", late)).status, 507);
      const stored = early.length + acknowledged;
      assert.equal((await ok("GET /api/sessions/large")).stored_count, stored);
      assert.equal((await ok("GET /api/export")).split('"type":"message"').length - 1, stored + 2);
      assert.equal((await ok("GET /api/sessions/search?q=keepsake+OR+latecomer")).results.length, 1);

      await ok("POST /api/sessions/kept/messages/oops/redact", { confirm: true });
      await ok("DELETE /api/sessions/large");
      await ok("DELETE /api/trash/large");
      const { found } = await page.evaluate(scanFiles, ["keepsake", "quuxquux", "xyzzyplugh", "latecomer"]);
      assert.deepEqual(found, engine === ENGINES.default ? ["keepsake"] : []);
      await ok("POST /api/sessions/kept/messages", late);
      await site.reload();
      assert.equal((await ok("GET /api/sessions/search?q=latecomer")).results.length, 1);
      assert.deepEqual((await ok("GET /api/check")).problems, []);
    },
    !when.includes("every byte"),
  );
}

onBoth("a store can be closed for good on a full quota", async (t, engine) => {
  const { page, ok, reload } = await visit(t, 13 * MIB, engine);
  await ok("POST /api/sessions", { id: "large" });
  await page.evaluate(fillUp, ["large", "xyzzyplugh"]);
  await reload();
  await ok("DELETE /api/store", { confirm: true });
  const { found, size } = await page.evaluate(scanFiles, ["xyzzyplugh"]);
  assert.deepEqual(found, []);
  assert.ok(size < MIB, `${size} bytes are left`);
});

test("a purge and a redaction leave no text in the files, open or closed", options, async (t) => {
  const { page, ok, close } = await visit(t, 100 * MIB);
  const places = ["title", "prompt", "metadata", "first", "revised", "chunk", "draft", "patch"];
  const words = (owner) => places.map((place) => `${place}of${owner}`);
  for (const id of ["purged", "redacted", "kept"]) {
    const [title, system_prompt, note, first, revised, chunk, draft, patch] = words(id);
    const path = `/api/sessions/${id}`;
    await ok("POST /api/sessions", { id, title, system_prompt, metadata: { note } });
    await ok(`POST ${path}/messages`, { messages: [{ id: "m", ...prose(first, 1, 500) }] });
    await ok("GET /api/sessions/search?q=anything");
    await ok(`PUT ${path}/messages/m`, { message: prose(revised, 2, 9000) });
    await ok(`PUT ${path}/messages/m`, { message: prose(chunk, 3, 90_000) });
    for (const [seq, text] of [draft, patch].entries()) {
      await ok(`PATCH ${path}/drafts/m`, {
        seq,
        ops: [{ op: "append", path: "/content", text: ` ${text}` }],
      });
    }
  }
  const all = ["purged", "redacted", "kept"].flatMap(words);
  assert.deepEqual((await page.evaluate(scanFiles, all)).found, all);
  await ok("POST /api/sessions/redacted/fork", { id: "fork" });
  await ok("POST /api/sessions/redacted/messages/m/redact", { confirm: true });
  await ok("DELETE /api/sessions/purged");
  await ok("DELETE /api/trash");
  const left = [...words("redacted").slice(0, 3), ...words("kept")];
  assert.deepEqual((await page.evaluate(scanFiles, all)).found, left);
  await close();
  assert.deepEqual((await page.evaluate(scanFiles, all)).found, left);
});

onBoth("a store opens and reads when the quota has dropped below what it holds", async (t, engine) => {
  const { ok, close, reload, send, setQuota } = await visit(t, 100 * MIB, engine);
  await ok("POST /api/sessions", { id: "s" });
  await ok("POST /api/sessions/s/messages", { messages: [prose("keepsake", 0, MIB)] });
  await close();
  await setQuota(1);
  await reload();
  const late = { messages: [prose("latecomer", 0, 3 * MIB)] };
  assert.equal((await send("POST /api/sessions/s/messages", late)).status, 507);
  assert.equal((await ok("GET /api/sessions/search?q=keepsake")).results.length, 1);
  assert.match(await ok("GET /api/export"), /keepsake/);
});

/** Has the Nth write from now come up short, as Firefox's do, or report Chrome's absurd count. */
function shortWrites() {
  const { write, flush } = FileSystemSyncAccessHandle.prototype;
  FileSystemSyncAccessHandle.prototype.flush = function () {
    if (--globalThis.flushesLeft === 0) throw new DOMException("", "QuotaExceededError");
    flush.call(this);
  };
  globalThis.writesLeft = Number.POSITIVE_INFINITY;
  FileSystemSyncAccessHandle.prototype.write = function (bytes, place) {
    if (--globalThis.writesLeft !== 0) return write.call(this, bytes, place);
    return globalThis.absurd ? 4294967288 : write.call(this, bytes.subarray(0, bytes.length >> 1), place);
  };
}

onBoth(
  "a write that comes up short is storage_full, and a reload does not bring it back",
  async (t, engine) => {
    const { page, ok, send, reload } = await visit(t, 100 * MIB, engine, `(${shortWrites})();`);
    const append = (id) =>
      send("POST /api/sessions/s/messages", { messages: [{ id, role: "user", content: id }] });
    const worker = () => page.workers().at(-1);
    const fail = (n) => worker().evaluate(`writesLeft = ${n}; absurd = ${n % 2}`);
    await ok("POST /api/sessions", { id: "s" });
    let n = 1;
    for (; ; n++) {
      await fail(n);
      const { status } = await append("first");
      if (status === 200) break;
      assert.equal(status, 507);
    }
    assert.ok(n > 1, "no write failed");
    // The commit is whole in the log when its flush fails.
    await worker().evaluate("writesLeft = 0; flushesLeft = 1");
    assert.equal((await append("second")).status, 507);
    await reload();
    assert.deepEqual(
      (await ok("GET /api/sessions/s/messages")).messages.map(({ id }) => id),
      ["first"],
    );
  },
);

/** Writes rows that grow and shrink, so that SQLite moves them between pages. Returns the marks of those it purges. */
async function churn(seed) {
  let state = seed + 1;
  const random = (n) => {
    state = (state * 48271) % 2147483647;
    return (state >> 4) % n;
  };
  const say = (id) => {
    const words = 1 + random([4, 20, 20, 60, 200][random(5)]);
    return { id, role: "user", content: `zq${id}${random(10)}zq${id}x `.repeat(words) };
  };
  const sessions = ["a", "b", "c", "d"].map((name) => ({ id: `${name}${seed}`, ids: [] }));
  for (const { id } of sessions) await store.createSession({ id });
  for (let step = 0; step < 900; step++) {
    const { id, ids } = sessions[random(sessions.length)];
    const messageId = ids.length > 0 && random(3) > 0 ? ids[random(ids.length)] : `${id}m${step}x`;
    if (ids.includes(messageId)) {
      const body = JSON.stringify({ message: say(messageId) });
      await store.fetch(`/api/sessions/${id}/messages/${messageId}`, { method: "PUT", body });
    } else {
      await store.append(id, [say(messageId)]);
      ids.push(messageId);
    }
    if (step % 40 === 0) await store.fetch("/api/sessions/search?q=zq");
  }
  for (const { id } of sessions.slice(1)) {
    for (const shelf of ["sessions", "trash"]) await store.fetch(`/api/${shelf}/${id}`, { method: "DELETE" });
  }
  return sessions.map(({ id }) => `zq${id}m`);
}

test("rows that SQLite has moved between pages leave no copy behind a purge", options, async (t) => {
  const { page } = await visit(t, 1000 * MIB);
  for (let seed = 0; seed < SOAK; seed++) {
    const marks = await page.evaluate(churn, seed);
    assert.deepEqual((await page.evaluate(scanFiles, marks)).found, marks.slice(0, 1));
  }
});
