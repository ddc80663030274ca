// Erasure, a full disk and damage, on Node's own SQLite.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { open } from "chatkeep";
import { scratch } from "./hosts/support.mjs";
import { command, inNode, newFile } from "./node.mjs";

const said = (content) => [{ role: "user", content }];
const pageBytes = 4096;
const secret = "zeppelin";

/** Another process reads the files, since this one would drop its lock. */
function onDisk(file) {
  const files = [file, `${file}-wal`].filter((name) => existsSync(name));
  return spawnSync("grep", ["-qa", secret, ...files]).status === 0;
}

async function withSecret() {
  const file = newFile();
  const store = await open(file);
  for (const [id, text] of [
    ["kept", "a balloon"],
    ["secret", `a ${secret}`],
  ]) {
    await store.createSession({ id });
    await store.append(id, said(text));
  }
  await store.search(secret);
  await store.deleteSession("secret");
  await store.close();
  return file;
}

/** Changes the first page of a table or an index, in a closed store. */
function alterRoot(file, name, alter) {
  const db = new DatabaseSync(file);
  const { rootpage } = db.prepare("SELECT rootpage FROM sqlite_schema WHERE name = ?").get(name);
  db.close();
  const bytes = readFileSync(file);
  alter(bytes.subarray((rootpage - 1) * pageBytes, rootpage * pageBytes));
  writeFileSync(file, bytes);
}

const purgers = {
  Node: async (file) => {
    const store = await open(file);
    await store.purgeSession("secret");
    assert.ok(!onDisk(file), "while the store is open");
    await store.close();
  },
  "the command": (file) => command(file, ["trash", "empty", "--yes"]),
};

for (const [name, purge] of Object.entries(purgers)) {
  test(`a purge by ${name} clears the copies that Node's SQLite leaves in the unused part of other pages`, async () => {
    const file = await withSecret();
    // Whether SQLite leaves one depends on its version, so this puts one on a page that no purge writes.
    alterRoot(file, "chunks", (page) => page.write(secret, pageBytes / 2));
    await purge(file);
    assert.ok(!onDisk(file));
    assert.equal((await command(file, ["check"])).ok, true);
  });
}

test("a purge waits for another process's read, and then leaves no trace", async (t) => {
  const file = await withSecret();
  const store = await open(file);
  t.after(() => store.close());
  const reader = inNode(
    t,
    async (_, file) => {
      const db = new (await import("node:sqlite")).DatabaseSync(file);
      db.exec("BEGIN; SELECT * FROM messages");
      console.log("reading");
      // It ends its read only once the purge has been committed.
      const watcher = new db.constructor(file, { timeout: 60_000 }).prepare("SELECT erasing FROM chatkeep");
      while (!watcher.get().erasing) await new Promise((resolve) => setTimeout(resolve, 10));
      db.exec("COMMIT");
      process.stdin.resume();
    },
    file,
  );
  await reader.said();
  await store.purgeSession("secret");
  assert.ok(!onDisk(file));
});

test("a damaged index is found and mended, and a purge leaves the bytes of a damaged page for a salvage", async () => {
  const file = await withSecret();
  alterRoot(file, "sessions_listed", (page) => page.fill(0));
  let store = await open(file);
  assert.equal((await store.check()).ok, false);
  await store.reindex();
  assert.deepEqual(await store.check(), { ok: true, problems: [] });
  assert.equal((await store.search("balloon")).results.length, 1);
  await store.close();

  // A leaf whose one cell lies in what its header calls unused.
  alterRoot(file, "chunks", (page) => {
    page.writeUInt16BE(1, 3);
    page.writeUInt16BE(pageBytes / 2, 8);
    page.write("a row to salvage", pageBytes / 2);
  });
  store = await open(file);
  await store.purgeSession("secret");
  await store.close();
  assert.ok(readFileSync(file).includes("a row to salvage") && !onDisk(file));
});

/** Runs in a process that has a small file system of its own. */
async function fillDisk({ open }, folder) {
  const [{ default: assert }, fs] = await Promise.all([import("node:assert/strict"), import("node:fs")]);
  const file = `${folder}/chats.db`;
  let others = 0;
  const takeTheRest = () =>
    assert.throws(() => fs.writeFileSync(`${folder}/other-${others++}`, Buffer.alloc(8 << 20)), {
      code: "ENOSPC",
    });
  const append = (store) =>
    store.append("large", [
      { role: "user", content: `${crypto.randomUUID()}${".".repeat(400_000)} a zeppelin` },
    ]);

  let store = await open(file);
  for (const id of ["kept", "large"]) await store.createSession({ id });
  await assert.rejects(
    async () => {
      for (;;) await append(store);
    },
    { code: "storage_full" },
  );
  await store.close();
  takeTheRest();

  const reserve = fs.statSync(`${file}-reserve`).size;
  store = await open(file);
  assert.equal((await store.listSessions()).total, 2);
  await store.close();
  assert.equal(fs.statSync(`${file}-reserve`).size, reserve, "reading wears the reserve down");
  takeTheRest();

  store = await open(file);
  await assert.rejects(append(store), { code: "storage_full" });
  await store.deleteSession("large");
  await store.purgeSession("large");
  await store.append("kept", [{ role: "user", content: "there is room again" }]);
  assert.equal((await store.check()).ok, true);
  await store.close();
  assert.ok(!fs.readFileSync(file).includes("zeppelin"));
}

test("a store opens and purges on a real disk with no byte left", async (t) => {
  const folder = scratch();
  const mount = 'mount -t tmpfs -o size=8m none "$0" && exec "$@"';
  const wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder];
  if (spawnSync(wrapper[0], [...wrapper.slice(1), "true"]).status !== 0) {
    return t.skip("this machine lets no test mount a file system");
  }
  assert.deepEqual(await inNode(t, fillDisk, folder, wrapper).ended, [0, null]);
});
