// The loss that chatkeep exists to prevent: chats with no live message look empty, a lost
// connection ends them, and a sweep takes them.
import assert from "node:assert/strict";
import { DAY, has, ids, MINUTE } from "../driver.mjs";
import { promise } from "../suite.mjs";

promise("chats rewound or compacted to nothing survive every sweep", async (store) => {
  const eight = ["s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7"];
  const written = {};
  for (const id of eight) {
    await store.chat(id, ["u1", "a1", "u2", "a2"], { session_key: `key-${id}` });
    await store.ok(`POST /api/sessions/${id}/attach`, { client: "desktop" });
    written[id] = await store.messages(id);
  }
  await store.ok("POST /api/sessions/s0/rewind", {
    ordinal: 0,
    expected_version: await store.version("s0"),
    confirm_empty_truncate: true,
  });
  await store.ok("POST /api/sessions/s1/compact", {
    messages: [],
    expected_version: await store.version("s1"),
  });

  has(await store.ok("POST /api/clients/desktop/detach"), { detached: 8 });
  await store.advance(MINUTE);
  await store.ok("POST /api/maintenance");
  for (const session of await store.sessions()) {
    const message_count = session.id < "s2" ? 0 : 4;
    has(session, { end_reason: "ws_orphan_reap", title: null, message_count, stored_count: 4 });
  }

  // The controls have titles, or automatic maintenance could take them as ghosts first.
  await store.endedChat("for-prune", [], { title: "Control" });
  await store.advance(100 * DAY);
  const pruned = await store.ok("POST /api/sessions/prune", { max_messages: 0 });
  has(pruned, { matched: 1, removed: 1 });
  assert.deepEqual(await store.trashed(), ["for-prune"]);

  await store.endedChat("for-sweep", [], { title: "Control" });
  const preview = await store.ok("GET /api/sessions/empty");
  assert.deepEqual([preview.count, ids(preview.sessions)], [1, ["for-sweep"]]);
  has(await store.ok("DELETE /api/sessions/empty"), { ok: true, deleted: preview.count });
  const [entry] = await store.audit("for-sweep");
  has(entry, { action: "trash", session_id: "for-sweep", stored_count: 0 });

  has(await store.ok("DELETE /api/sessions/empty", { ids: eight }), { deleted: 0 });
  const eager = { ghost_after_hours: 0, never_active_after_days: 0, trash_after_days: 0 };
  has(await store.ok("POST /api/maintenance", eager), { ghosts: [], never_active: [] });
  for (const id of eight) {
    has(await store.ok(`DELETE /api/sessions/${id}?if_empty=true`), { deleted: 0 });
  }
  await store.restart();

  assert.deepEqual(await store.kept(), eight);
  await store.ok("POST /api/sessions/s0/restore", {});
  await store.ok("POST /api/sessions/s1/restore", { message_id: "u1" });
  for (const id of eight) {
    assert.deepEqual(await store.messages(id), written[id]);
    has(await store.ok(`GET /api/sessions/recoverable?session_key=key-${id}`), { id });
  }
});
