// The built module on the official SQLite build, with its files in memory.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import initSqlite from "@sqlite.org/sqlite-wasm";
import { Chatkeep } from "chatkeep";
import { SqliteEngine } from "../client/thread/engine.ts";
import { follow } from "./call.ts";
import { LocalStore, Runtime } from "./store.ts";
import { resultCodes, SqliteError } from "./wire.ts";

const built = (name) => readFileSync(new URL(`../dist/site/${name}`, import.meta.url));
const module = new WebAssembly.Module(built("chatkeep.wasm"));
const sqlite = await initSqlite();
let count = 0;

/** `beforeStatement` may throw, to make the engine fail. */
function openStore(runtime, beforeStatement = () => {}) {
  class Engine extends SqliteEngine {
    start(sql, args) {
      beforeStatement(sql);
      super.start(sql, args);
    }
  }
  const file = `/${count++}.db`;
  const store = new LocalStore(runtime, () => new Engine(sqlite, file, "unix-none", () => false));
  return new Chatkeep({
    async send(call, options) {
      const job = count++;
      const rest = { next: async () => store.next(job), abandon: () => store.abandon(job) };
      return follow(store.call(job, call), rest, options);
    },
  });
}

const newRuntime = (maxBytes = 256 << 20) => new Runtime(module, maxBytes);
const say = (content) => ({ role: "user", content });
const contents = async (store) => (await store.listMessages("s")).messages.map(({ content }) => content);

test("a browser downloads at most 2 MB of WebAssembly", () => {
  const size = gzipSync(built("chatkeep.wasm")).length + gzipSync(built("sqlite3.wasm")).length;
  assert.ok(size <= 2_000_000, `${size} bytes gzipped`);
});

test("stores that share an instance see only their own rows", async () => {
  const runtime = newRuntime();
  const [one, two] = [openStore(runtime), openStore(runtime)];
  for (const store of [one, two]) await store.createSession({ id: "s" });
  await one.append("s", [say("one")]);
  await two.append("s", [say("two")]);
  assert.deepEqual([await contents(one), await contents(two)], [["one"], ["two"]]);
});

test("results cross whole when there are more, or larger, than the buffer holds", async () => {
  const store = openStore(newRuntime());
  const texts = Array.from({ length: 300 }, (_, i) => `\ufeff${i}😀`.padEnd(5000 + i, "x"));
  texts.push("y".repeat(3 << 20));
  await store.createSession({ id: "s", source: "\ufeffwith a mark" });
  await store.append("s", texts.map(say));
  assert.deepEqual(await contents(store), texts);
  assert.equal((await store.getSession("s")).source, "\ufeffwith a mark");
});

test("an engine's failure keeps its meaning, and changes nothing", async () => {
  let failure;
  const store = openStore(newRuntime(), (sql) => {
    if (failure && sql === "COMMIT") throw new SqliteError(failure, "injected");
  });
  await store.createSession({ id: "s" });
  const meanings = { FULL: "storage_full", CORRUPT: "corrupt", BUSY: "unavailable" };
  for (const [name, code] of Object.entries(meanings)) {
    failure = resultCodes[name];
    await assert.rejects(store.append("s", [say("lost")]), { code });
  }
  failure = undefined;
  assert.deepEqual(await contents(store), []);
});

test("a module that crashes in a transaction is replaced, and the transaction rolled back", async () => {
  // Describing this error throws, outside the glue's guard, which unwinds the module as a trap does.
  const trap = { toString: () => assert.fail("trap") };
  let armed = false;
  const runtime = newRuntime();
  const store = openStore(runtime, (sql) => {
    if (armed && sql === "COMMIT") throw trap;
  });
  const bystander = openStore(runtime);
  for (const each of [store, bystander]) {
    await each.createSession({ id: "s" });
    await each.append("s", [say("kept")]);
  }
  armed = true;
  await assert.rejects(store.append("s", [say("lost")]), { code: "unavailable", message: /crashed/ });
  armed = false;
  await store.append("s", [say("next")]);
  assert.deepEqual([await contents(store), await contents(bystander)], [["kept", "next"], ["kept"]]);
});

test("an instance that a large call has grown is replaced, but not under an import", async () => {
  const runtime = newRuntime(32 << 20);
  const [importer, other] = [openStore(runtime), openStore(runtime)];
  await other.createSession({ id: "s" });
  const first = runtime.instance;
  const line = (i) => `${JSON.stringify({ messages: [say(`${i}`)] })}\n`;
  const file = Array.from({ length: 2100 }, (_, i) => line(i)).join("");

  let large;
  const onProgress = () => {
    large ??= other.append("s", [say("x".repeat(19 << 20)), say("y".repeat(19 << 20))]);
  };
  assert.equal((await importer.import(file, { onProgress })).imported, 2100);
  assert.equal((await large).stored_count, 2);
  assert.notEqual(runtime.instance, first);
  assert.equal((await importer.listSessions()).total, 2100);
  assert.ok(runtime.instance.memoryBytes <= 32 << 20);
});
