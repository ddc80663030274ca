import assert from "node:assert/strict";
import { has, turns } from "../driver.mjs";
import { promise } from "../suite.mjs";

promise("closing the store needs a confirmation, and restarting an open one does nothing", async (store) => {
  await store.chat("s", ["u1"]);
  const info = await store.ok("GET /api/store");
  await store.unchangedBy(async () => {
    await store.refuses("needs_confirmation", "DELETE /api/store");
    await store.refuses("needs_confirmation", "DELETE /api/store", { confirm: false });
    assert.deepEqual(await store.ok("POST /api/store"), info);
  });
});

promise("a closed store refuses everything until it is started again, empty", async (store) => {
  await store.chat("s", ["u1"]);
  await store.chat("gone", ["u1"]);
  await store.ok("DELETE /api/sessions/gone");
  const before = await store.ok("GET /api/store");
  await store.ok("DELETE /api/store", { confirm: true });
  await store.restart();
  has(await store.ok("DELETE /api/store", { confirm: true }), { closed: true });
  for (const path of ["sessions", "sessions/s/messages", "sessions/search?q=text", "trash", "export"]) {
    await store.refuses("store_closed", `GET /api/${path}`);
  }
  await store.refuses("store_closed", "POST /api/sessions", {});
  await store.refuses("store_closed", "POST /api/sessions/s/messages", { messages: turns("u2") });

  const after = await store.instance.run((client) => client.restartStore());
  assert.equal(after.closed, false);
  assert.notEqual(after.identity, before.identity);
  assert.deepEqual(await store.snapshot(), { sessions: [], messages: [], trash: [], audit: [] });
  assert.deepEqual(await store.search("text"), []);
  await store.chat("gone", ["u1"]);
  assert.equal((await store.search("text")).length, 1);
});
