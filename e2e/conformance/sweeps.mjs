import assert from "node:assert/strict";
import { DAY, has, ids, turns } from "../driver.mjs";
import { promise } from "../suite.mjs";

const SWEEP = "DELETE /api/sessions/empty";
const PRUNE = "POST /api/sessions/prune";

promise("the empty sweep takes ended sessions with no row, and no other", async (store) => {
  await store.endedChat("blank");
  await store.endedChat("titled", [], { title: "Never used" });
  await store.chat("open");
  for (const flag of ["archived", "pinned"]) {
    await store.endedChat(flag);
    await store.ok(`PATCH /api/sessions/${flag}`, { [flag]: true });
  }
  await store.endedChat("redacted", ["u1"]);
  await store.ok("POST /api/sessions/redacted/messages/u1/redact", { confirm: true });
  await store.endedChat("removed", ["u1"]);
  await store.ok("DELETE /api/sessions/removed/messages/u1");

  const preview = await store.ok("GET /api/sessions/empty");
  assert.deepEqual([preview.count, ids(preview.sessions).sort()], [2, ["blank", "titled"]]);
  has(await store.ok("GET /api/sessions/empty/count"), { count: 2 });
  has(await store.ok(SWEEP), { ok: true, deleted: 2 });
  assert.deepEqual(await store.trashed(), ["blank", "titled"]);
  assert.deepEqual(await store.kept(), ["archived", "open", "pinned", "redacted", "removed"]);
  has(await store.ok("GET /api/sessions/empty"), { count: 0, sessions: [] });
});

promise("a sweep's token removes only what was previewed and is unchanged", async (store) => {
  for (const id of ["same", "written", "pinned", "renamed"]) await store.endedChat(id);
  await store.chat("ended-later");
  const { count, token } = await store.ok("GET /api/sessions/empty");
  assert.equal(count, 4);
  await store.append("written", turns("u1"));
  await store.ok("PATCH /api/sessions/pinned", { pinned: true });
  await store.ok("PATCH /api/sessions/renamed", { title: "Keep this" });
  for (const id of ["written", "ended-later"]) {
    await store.ok(`POST /api/sessions/${id}/end`, { reason: "idle" });
  }
  await store.endedChat("made-later");
  has(await store.ok(SWEEP, { token }), { deleted: 1 });
  assert.deepEqual(await store.trashed(), ["same"]);

  await store.ok("POST /api/trash/same/restore");
  await store.unchangedBy(async () => {
    has(await store.ok(SWEEP, { token }), { deleted: 0 });
    has(await store.ok(SWEEP, { ids: [] }), { deleted: 0 });
    await store.refuses("invalid", SWEEP, { token: "made up" });
    await store.refuses("invalid", SWEEP, { token: "" });
  });
  has(await store.ok(SWEEP, { ids: ["made-later", "written", "unknown"] }), { deleted: 1 });
  assert.deepEqual(await store.trashed(), ["made-later"]);
});

promise("a preview lists 500 sessions, and its token covers them all", async (store) => {
  const line = (_, i) =>
    JSON.stringify({ id: `s${i}`, source: "cli", started_at: 1, ended_at: 2, messages: [] });
  await store.ok("POST /api/import", Array.from({ length: 510 }, line).join("\n"));
  const { count, sessions, token } = await store.ok("GET /api/sessions/empty");
  assert.deepEqual([count, sessions.length], [510, 500]);
  has(await store.ok(SWEEP, { token }), { deleted: 510 });
});

promise("if_empty spares a session with a title, a child or a row", async (store) => {
  await store.chat("blank");
  await store.chat("titled", [], { title: "Plans" });
  await store.chat("parent");
  await store.chat("child", ["u1"], { parent_session_id: "parent" });
  await store.ok("DELETE /api/sessions/child/messages/u1");
  for (const id of await store.kept()) {
    const deleted = id === "blank" ? 1 : 0;
    has(await store.ok(`DELETE /api/sessions/${id}?if_empty=true`), { ok: true, deleted });
  }
  assert.deepEqual(await store.trashed(), ["blank"]);
});

promise("prune selects by age and filters, never an open or pinned session", async (store) => {
  await store.endedChat("old", ["u1"], { source: "cli", model: "large-2", title: "Tax return" });
  await store.chat("long", ["u1", "a1", "u2"], { source: "web", model: "small" });
  await store.ok("POST /api/sessions/long/rewind", { message_id: "a1" });
  await store.ok("POST /api/sessions/long/end", { reason: "idle" });
  await store.chat("open", ["u1"]);
  for (const flag of ["archived", "pinned"]) {
    await store.endedChat(flag, ["u1"]);
    await store.ok(`PATCH /api/sessions/${flag}`, { [flag]: true });
  }
  await store.chat("revisited", ["u1"]);
  await store.advance(95 * DAY);
  await store.append("revisited", turns("u2"));
  await store.ok("POST /api/sessions/revisited/rewind", { message_id: "u2" });
  await store.ok("POST /api/sessions/revisited/end", { reason: "cli_close" });
  await store.advance(5 * DAY);

  await store.unchangedBy(async () => {
    for (const [filter, expected] of [
      [{}, ["long", "old"]],
      [{ older_than_days: 101 }, []],
      [{ older_than_days: 0 }, ["long", "old", "revisited"]],
      [{ include_archived: true }, ["archived", "long", "old"]],
      [{ source: "web" }, ["long"]],
      [{ end_reason: "idle" }, ["long"]],
      [{ model_like: "large" }, ["old"]],
      [{ title_like: "tax" }, ["old"]],
      [{ title_like: "x".repeat(200) }, []],
      [{ min_messages: 3 }, ["long"]],
      [{ max_messages: 1 }, ["old"]],
    ]) {
      const dry = await store.ok(PRUNE, { ...filter, dry_run: true });
      assert.deepEqual(ids(dry.sessions).sort(), expected, JSON.stringify(filter));
      has(dry, { ok: true, matched: expected.length, removed: 0 });
    }
  });
  has(await store.ok(PRUNE, {}), { matched: 2, removed: 2 });
  assert.deepEqual(await store.trashed(), ["long", "old"]);
});

promise("a prune's token removes only what was previewed and is unchanged", async (store) => {
  const filter = { older_than_days: 1, source: "cli" };
  for (const id of ["same", "revised"]) await store.endedChat(id, ["u1"], { source: "cli" });
  await store.endedChat("filtered-out", ["u1"], { source: "web" });
  await store.advance(2 * DAY);
  await store.endedChat("aged-later", ["u1"], { source: "cli" });
  const { matched, token } = await store.ok(PRUNE, { ...filter, dry_run: true });
  assert.equal(matched, 2);
  const message = { role: "user", content: "changed" };
  await store.ok("PUT /api/sessions/revised/messages/u1", { message, expected_revision: 1 });
  await store.advance(2 * DAY);

  has(await store.ok(PRUNE, { ...filter, ids: [] }), { removed: 0 });
  has(await store.ok(PRUNE, { ...filter, token }), { removed: 1 });
  // Whether it is refused or not, a token must not reach further under a wider filter.
  await store.send(PRUNE, { older_than_days: 0, token });
  assert.deepEqual(await store.trashed(), ["same"]);
  has(await store.ok(PRUNE, { ...filter, ids: ["aged-later", "filtered-out"] }), { removed: 1 });
  assert.deepEqual(await store.trashed(), ["aged-later", "same"]);
});
