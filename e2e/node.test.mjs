// What `open` promises in Node, beyond the conformance suite.
import assert from "node:assert/strict";
import { existsSync, openAsBlob, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import * as library from "chatkeep";
import { cheapFile, passphrase } from "./hosts/engines.mjs";
import { built, scratch, TOKEN, until } from "./hosts/support.mjs";
import { beside, command, inNode, newFile, serveFile } from "./node.mjs";

const { ChatkeepError, connect, open } = library;
const said = (content) => [{ role: "user", content }];

test("a process that never closes its store ends by itself, and leaves one whole file", async (t) => {
  const file = newFile();
  const app = inNode(
    t,
    async ({ open }, file) => {
      const store = await open(file);
      store.subscribe(() => {});
      await store.createSession({ id: "s" });
      await store.attach("s");
      store.draft("s").append("a reply that nobody waits for");
    },
    file,
  );
  assert.deepEqual(await app.ended, [0, null]);
  assert.deepEqual(beside(file), ["chats.db", "chats.db-reserve"]);
  assert.equal((await command(file, ["list"])).sessions[0].stored_count, 1);
});

test("the sessions of a killed process are detached by the next", async (t) => {
  const file = newFile();
  const app = inNode(
    t,
    async ({ open }, file) => {
      const store = await open(file);
      await store.createSession({ id: "s" });
      await store.attach("s");
      process.kill(process.pid, "SIGKILL");
    },
    file,
  );
  await app.ended;
  const store = await open(file);
  assert.deepEqual((await store.maintain({ reap_after_seconds: 0 })).reaped, ["s"]);
  await store.close();
});

test("every file and new folder is the owner's alone", async () => {
  const file = join(scratch(), "new/chats.db");
  const store = await open(file);
  await store.createSession();
  assert.deepEqual(beside(file), [
    ".chats.db.native-lock",
    "chats.db",
    "chats.db-reserve",
    "chats.db-shm",
    "chats.db-wal",
  ]);
  for (const name of [".", ...readdirSync(dirname(file))]) {
    assert.equal(statSync(join(dirname(file), name)).mode & 0o077, 0, name);
  }
  await store.close();
});

test("one process may open a file many times, and each hears of the others' writes", async () => {
  const file = newFile();
  const [first, second] = await Promise.all([open(file), open(file)]);
  const heard = [];
  second.subscribe(({ sessions }) => heard.push(...sessions));
  await assert.rejects(open(file, { passphrase }), { code: "not_encrypted" });
  await first.createSession({ id: "s" });
  await first.close();
  await second.append("s", said("still open"));
  assert.ok(heard.includes("s"));
  await assert.rejects(first.getSession("s"), ChatkeepError);
  const [, third] = await Promise.all([second.close(), open(file)]);
  assert.equal((await third.getSession("s")).stored_count, 1);
  await third.close();
});

test("an encrypted file shows no word, needs its passphrase each time, and opens natively", async () => {
  const file = newFile();
  writeFileSync(file, cheapFile);
  const refusals = async () => {
    await assert.rejects(open(file), { code: "needs_passphrase" });
    await assert.rejects(open(file, { passphrase: "wrong" }), { code: "wrong_passphrase" });
  };
  const store = await open(file, { passphrase });
  await store.createSession({ id: "s" });
  await store.append("s", said("the zeppelin leaves at noon"));
  assert.equal((await store.search("zeppelin")).results.length, 1);
  await refusals();
  for (const suffix of ["", "-wal"]) assert.ok(!readFileSync(file + suffix).includes("zeppelin"));
  await store.close();
  const before = readFileSync(file);
  await refusals();
  assert.deepEqual(readFileSync(file), before);
  const found = await command(file, ["search", "zeppelin"], { CHATKEEP_PASSPHRASE: passphrase });
  assert.equal(found.results.length, 1);
});

test("a file on disk is imported in pieces, and one that changes meanwhile is refused", async () => {
  const input = join(scratch(), "chats.jsonl");
  const line = (_, i) => `${JSON.stringify({ messages: said(`chat ${i} ${". ".repeat(10_000)}`) })}\n`;
  writeFileSync(input, Array.from({ length: 150 }, line).join(""));
  const store = await open("", { memory: true });
  const blob = await openAsBlob(input);
  assert.equal((await store.import(blob)).imported, 150);
  writeFileSync(input, "changed");
  await assert.rejects(store.import(blob), /cannot be read/);
  assert.match(await new Response(await store.export()).text(), /"sessions":150,"messages":150}\n$/);
  await store.close();
});

test("a store in Node syncs both ways", async (t) => {
  const hub = await serveFile(t, newFile());
  const [store, remote] = [await open(newFile()), connect(hub.url, { token: TOKEN })];
  t.after(() => store.close());
  await store.createSession({ id: "s" });
  await store.append("s", said("from Node"));
  await store.sync({ url: hub.url, token: TOKEN }).synced();
  await remote.append("s", said("from the hub"));
  await until("the hub's turn has come", async () => (await store.getSession("s")).message_count === 2);
});

test("what is not a store's file is refused, and left as it was", async () => {
  for (const name of [undefined, "", "default", ":memory:"]) {
    await assert.rejects(open(name), { code: "invalid", message: /takes the path of a file/ });
  }
  const file = newFile();
  await assert.rejects(open(file, { passphrase: undefined }), { code: "invalid" });
  assert.ok(!existsSync(file));
  await assert.rejects(open(dirname(file)), { code: "unavailable", message: /directory/ });
  const text = "somebody's notes\n".repeat(500);
  writeFileSync(file, text);
  await assert.rejects(open(file), ChatkeepError);
  assert.equal(readFileSync(file, "utf8"), text);
  assert.deepEqual(beside(file), ["chats.db"]);
});

test("Node's entry has every name that the browser's has", async () => {
  assert.deepEqual(Object.keys(library), Object.keys(await import(built("site/chatkeep.js"))));
});

test("bytes become a data URL, what an import cannot carry is refused, and a refused patch does not cost the reply", async (t) => {
  const store = await open("", { memory: true });
  t.after(() => store.close());
  await store.createSession({ id: "s" });
  await store.createSession({ id: "bytes" });
  await store.append("bytes", [{ role: "user", image: new ArrayBuffer(1) }]);
  const [{ image }] = (await store.listMessages("bytes")).messages;
  assert.equal(image, "data:application/octet-stream;base64,AA==");
  await assert.rejects(store.import({ messages: said("Hi") }), /a Blob, bytes or a string/);
  const { buffer } = new TextEncoder().encode(JSON.stringify({ messages: said("Hi") }));
  assert.equal((await store.import(buffer)).imported, 1);

  const draft = store.draft("s");
  assert.throws(() => draft.set("model", "m"), /not a JSON pointer/);
  draft.set("/content", 1);
  draft.append("to a number");
  await draft.seal({ role: "assistant", content: "whole" });
  assert.deepEqual(
    (await store.listMessages("s")).messages.map(({ content }) => content),
    ["whole"],
  );
});

test("synced() waits for a write through another handle", async (t) => {
  const [file, hub] = [newFile(), await serveFile(t, newFile())];
  const [leader, writer] = [await open(file), await open(file)];
  t.after(() => Promise.all([leader.close(), writer.close()]));
  const sync = leader.sync({ url: hub.url, token: TOKEN });
  for (const id of ["a", "b", "c"]) {
    await sync.synced();
    await writer.createSession({ id });
    await sync.synced();
    await connect(hub.url, { token: TOKEN }).getSession(id);
  }
});
