// Once the clock has moved, automatic maintenance may act before a requested run does. So these
// cases read a run's reply only while nothing is due by itself, and otherwise look at the outcome.
import assert from "node:assert/strict";
import { DAY, HOUR, has, MINUTE } from "../driver.mjs";
import { until } from "../hosts/support.mjs";
import { promise } from "../suite.mjs";

const MAINTAIN = "POST /api/maintenance";
const NOTHING = { reaped: [], ghosts: [], never_active: [], purged: [] };

promise("only a session left detached is reaped, and attaching reopens it", async (store) => {
  const attach = (id, client) => store.ok(`POST /api/sessions/${id}/attach`, { client });
  for (const id of ["left", "moved", "never-attached"]) await store.chat(id, ["u1"]);
  await store.endedChat("closed", ["u1"]);
  has(await attach("closed", "other"), { end_reason: "cli_close" });
  await attach("left", "tab");
  await attach("moved", "tab");
  has(await store.ok("POST /api/clients/tab/detach"), { detached: 2 });
  has(await store.ok("POST /api/clients/unknown/detach"), { detached: 0 });
  has(await store.ok(MAINTAIN), NOTHING);
  await attach("moved", "new tab");

  await store.advance(1);
  has(await store.ok(MAINTAIN, { reap_after_seconds: 0 }), { ...NOTHING, reaped: ["left"] });
  has(await store.session("left"), { end_reason: "ws_orphan_reap", stored_count: 1 });
  has(await attach("left", "tab"), { ended_at: null, end_reason: null });
});

promise("maintenance trashes only ghosts and never-active sessions", async (store) => {
  for (const [kind, make] of [
    ["ghost", (id, names, fields) => store.endedChat(id, names, fields)],
    ["idle", (id, names, fields) => store.chat(id, names, { ...fields, session_key: id })],
  ]) {
    await make(kind);
    await make(`${kind}-titled`, [], { title: "Plans" });
    await make(`${kind}-row`, ["u1"]);
    await store.ok(`DELETE /api/sessions/${kind}-row/messages/u1`);
    for (const flag of ["archived", "pinned"]) {
      await make(`${kind}-${flag}`);
      await store.ok(`PATCH /api/sessions/${kind}-${flag}`, { [flag]: true });
    }
  }
  await store.chat("unkeyed");
  await store.advance(23 * HOUR);
  const eager = { ghost_after_hours: 1, never_active_after_days: 0 };
  const taken = { ...NOTHING, ghosts: ["ghost"], never_active: ["idle"] };
  await store.unchangedBy(async () => {
    has(await store.ok(MAINTAIN), NOTHING);
    has(await store.ok(MAINTAIN, { ...eager, dry_run: true }), taken);
  });
  has(await store.ok(MAINTAIN, eager), taken);
  assert.deepEqual(await store.trashed(), ["ghost", "idle"]);
  has((await store.audit("idle"))[0], { action: "trash", stored_count: 0 });

  await store.advance(29 * DAY);
  has(await store.ok(MAINTAIN), NOTHING);
  const { purged } = await store.ok(MAINTAIN, { trash_after_days: 28 });
  assert.deepEqual(purged.sort(), ["ghost", "idle"]);
  assert.equal((await store.kept()).length, 9);
});

promise("ages count from a session's arrival or restoration here", async (store) => {
  const ancient = { id: "imported", source: "cli", started_at: 1, ended_at: 2, messages: [] };
  await store.ok("POST /api/import", JSON.stringify(ancient));
  await store.chat("backdated", [], { session_key: "k", started_at: 1 });
  has(await store.ok(MAINTAIN), NOTHING);

  await store.advance(25 * HOUR);
  await store.ok(MAINTAIN);
  assert.deepEqual(await store.trashed(), ["imported"]);
  await store.ok("POST /api/trash/imported/restore");
  await store.advance(HOUR);
  await store.ok(MAINTAIN);
  assert.deepEqual(await store.kept(), ["backdated", "imported"]);
});

promise("maintenance that fell due while the store was closed runs at start-up", async (store) => {
  await store.endedChat("ghost");
  await store.chat("left", ["u1"]);
  await store.ok("POST /api/sessions/left/attach", { client: "tab" });
  await store.ok("POST /api/clients/tab/detach");
  await store.advance(DAY + MINUTE);
  await store.restart();
  await until("maintenance has run", async () => (await store.trashed()).length > 0);
  assert.deepEqual(await store.trashed(), ["ghost"]);
  has(await store.session("left"), { end_reason: "ws_orphan_reap" });
});
