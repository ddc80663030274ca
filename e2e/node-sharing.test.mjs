// Node processes and the command, all on one plain file at once.
import assert from "node:assert/strict";
import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { connect, open } from "chatkeep";
import { TOKEN, until } from "./hosts/support.mjs";
import { beside, command, inNode, newFile, serveFile } from "./node.mjs";

const said = (content) => [{ role: "user", content }];
const sound = { ok: true, problems: [] };

async function opened(t, file) {
  const store = await open(file);
  t.after(() => store.close());
  return store;
}

/** Appends for ever, and prints the id of each message once it is acknowledged. */
async function keepWriting({ open }, [file, name]) {
  const store = await open(file);
  await store.createSession({ id: "s" });
  for (let count = 1; ; count++) {
    await store.append("s", [{ id: `${name}-${count}`, role: "user", content: "a turn" }]);
    console.log(`${name}-${count}`);
  }
}

async function idsIn(store, session) {
  const ids = new Set();
  let cursor;
  do {
    const page = await store.listMessages(session, { cursor });
    for (const { id } of page.messages) ids.add(id);
    cursor = page.next_cursor;
  } while (cursor);
  return ids;
}

for (let round = 0; round < Number(process.env.CHATKEEP_SOAK ?? 1); round++) {
  test("processes that create one file together all write to it, and a kill loses nothing that was acknowledged", async (t) => {
    const file = newFile();
    const writers = ["a", "b"].map((name) => inNode(t, keepWriting, [file, name]));
    const [server, store] = await Promise.all([serveFile(t, file), opened(t, file)]);
    const remote = connect(server.url, { token: TOKEN });
    const acknowledged = [];
    const reading = writers.map(async ({ said }) => {
      for (let id = await said(); id; id = await said()) acknowledged.push(id);
    });
    await until("both are writing", () => ["a-5", "b-5"].every((id) => acknowledged.includes(id)));
    for (let i = 0; i < 5; i++) {
      for (const client of [remote, store]) {
        const id = crypto.randomUUID();
        await client.append("s", [{ id, role: "user", content: "a turn" }]);
        acknowledged.push(id);
      }
    }
    await store.createSession({ id: "erased" });
    await store.append("erased", said("a zeppelin"));
    await store.deleteSession("erased");
    await store.purgeSession("erased");
    for (const name of readdirSync(dirname(file)))
      assert.ok(lstatSync(join(dirname(file), name)).isFile(), name);

    await Promise.all([...writers.map(({ kill }) => kill()), server.stop("SIGKILL"), ...reading]);
    const stored = await idsIn(store, "s");
    assert.deepEqual(
      acknowledged.filter((id) => !stored.has(id)),
      [],
    );
    assert.equal((await store.getSession("s")).message_count, stored.size);
    assert.deepEqual(await store.check(), sound);
    await store.close();
    assert.deepEqual(beside(file), ["chats.db", "chats.db-reserve"]);
    assert.ok(!readFileSync(file).includes("zeppelin"));
  });
}

test("the command finds every append of a lone Node process that was killed", async (t) => {
  const file = newFile();
  const writer = inNode(t, keepWriting, [file, "a"]);
  let acknowledged = 0;
  while (await writer.said()) if (++acknowledged === 30) void writer.kill();
  await writer.ended;
  assert.ok(acknowledged >= 30 && existsSync(`${file}-wal`));
  assert.ok((await command(file, ["list"])).sessions[0].stored_count >= acknowledged);
  assert.equal((await command(file, ["check"])).ok, true);
});

test("another process's writes are announced and found, and its draft and sessions last as long as it does", async (t) => {
  const file = newFile();
  const [store, server] = await Promise.all([opened(t, file), serveFile(t, file)]);
  const remote = connect(server.url, { token: TOKEN });
  const heard = [];
  store.subscribe(({ sessions }) => heard.push(...sessions));
  assert.equal((await store.search("zeppelin")).results.length, 0);
  const other = inNode(
    t,
    async ({ open }, file) => {
      const store = await open(file);
      await store.createSession({ id: "s" });
      await store.attach("s");
      await store.patchDraft("s", "d", {
        seq: 1,
        ops: [{ op: "append", path: "/content", text: "a zeppelin" }],
      });
      console.log("streaming");
      process.stdin.resume();
    },
    file,
  );
  await other.said();
  await until("the write is announced", () => heard.includes("s"));
  assert.equal((await store.search("zeppelin")).results.length, 1);
  const drafts = () =>
    Promise.all([store, remote].map(async (one) => (await one.listMessages("s")).messages[0].draft));
  const reapedAfterOpening = async () => {
    const third = inNode(t, async ({ open }, file) => (await open(file)).close(), file);
    await third.ended;
    return (await store.maintain({ reap_after_seconds: 0 })).reaped;
  };
  assert.deepEqual(await reapedAfterOpening(), []);
  assert.deepEqual(await drafts(), ["streaming", "streaming"]);

  await other.kill();
  assert.deepEqual(await drafts(), ["interrupted", "interrupted"]);
  assert.deepEqual(await reapedAfterOpening(), ["s"]);
});

test("a refusal, an erasure and a close leave the app's own connection its lock", async (t) => {
  const file = newFile();
  const first = await open(file);
  await first.createSession({ id: "s" });
  await first.close();
  const own = new DatabaseSync(file);
  t.after(() => own.close());
  own.exec("SELECT * FROM sessions");
  await assert.rejects(open(file, { passphrase: "none" }), { code: "not_encrypted" });
  const store = await open(file);
  await store.deleteSession("s");
  await store.purgeSession("s");
  await store.close();
  await command(file, ["list"]);
  assert.ok(existsSync(`${file}-wal`), "the command took itself for the last");
});

test("an app that reads its own files, and so drops its locks, still loses no write", async (t) => {
  const file = newFile();
  const store = await opened(t, file);
  await store.createSession({ id: "s" });
  readFileSync(file);
  await command(file, ["list"]);
  await inNode(t, async ({ open }, file) => (await open(file)).close(), file).ended;
  assert.ok(existsSync(`${file}-wal`), "another process took itself for the last");

  for (const name of readdirSync(dirname(file))) readFileSync(join(dirname(file), name));
  await command(file, ["list"]);
  assert.ok(!existsSync(`${file}-wal`), "the locks were not dropped, so this test shows nothing");
  // This leaves a write in a new log, which the app's old connection must not remove.
  const server = await serveFile(t, file);
  await connect(server.url, { token: TOKEN }).append("s", said("from the command"));
  await server.stop("SIGKILL");

  await store.append("s", said("from the app"));
  assert.equal((await command(file, ["list"])).sessions[0].stored_count, 2);
  assert.deepEqual(await store.check(), sound);
});
