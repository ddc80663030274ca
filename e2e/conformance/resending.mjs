import assert from "node:assert/strict";
import { has, turns } from "../driver.mjs";
import { promise } from "../suite.mjs";

const S = "/api/sessions/s";
const anonymous = (content) => [{ role: "user", content }];

// Every kind of write, in an order in which each one changes something.
const WRITES = [
  ["POST /api/sessions", { title: "No id given" }],
  [`PATCH ${S}`, { title: "First" }],
  [`PATCH ${S}`, { title: "Second" }],
  [`POST ${S}/end`, { reason: "idle" }],
  [`POST ${S}/reopen`],
  [`POST ${S}/fork`, { message_id: "a1" }],
  [`POST ${S}/attach`, { client: "tab" }],
  ["POST /api/clients/tab/detach"],
  ["POST /api/maintenance", { reap_after_seconds: 0 }],
  [`POST ${S}/messages`, { messages: anonymous("no id given") }],
  [`POST ${S}/rewind`, (expected_version) => ({ ordinal: 1, expected_version })],
  [`POST ${S}/restore`, {}],
  [`PUT ${S}/messages`, (expected_version) => ({ messages: turns("u1", "b1"), expected_version })],
  [`POST ${S}/compact`, (expected_version) => ({ messages: anonymous("sum"), expected_version })],
  [`PUT ${S}/messages/u1`, { message: anonymous("revised")[0], expected_revision: 1 }],
  [`DELETE ${S}/messages/a2`],
  [`POST ${S}/messages/u2/redact`, { confirm: true }],
  ["DELETE /api/sessions/empty"],
  ["DELETE /api/sessions/other"],
  ["POST /api/trash/other/restore"],
  ["DELETE /api/trash/blank"],
  ["POST /api/sessions/prune", { older_than_days: 0, source: "old" }],
  ["DELETE /api/trash"],
  ["POST /api/sessions/bulk-delete", { ids: ["other"] }],
];

/** What a repeat must give again: the reply's ids and counts, not a session's other fields. */
function receipt(reply) {
  if (reply.id) return reply.id;
  const { sessions, token, ...rest } = reply;
  return rest;
}

promise("every write can be resent with its key, at once or after a restart", async (store) => {
  await store.chat("s", ["u1", "a1", "u2", "a2"]);
  await store.chat("other", ["u1"]);
  await store.endedChat("blank");
  await store.endedChat("old", ["u1"], { source: "old" });

  const resends = [];
  for (const [i, [line, make]] of WRITES.entries()) {
    const body = typeof make === "function" ? make(await store.version("s")) : make;
    const send = async () => receipt(await store.ok(line, body, { "Idempotency-Key": `key-${i}` }));
    await store.advance(0.01);
    const first = await send();
    const resend = async () => assert.deepEqual(await send(), first, line);
    await resend();
    resends.push(resend);
  }
  has(await store.session("s"), { title: "Second", stored_count: 7 });
  assert.equal((await store.kept()).length, 3);

  // Bait: a repeat that ran again would take these, or undo the restoration.
  await store.endedChat("new-blank");
  await store.endedChat("new-old", ["u1"], { source: "old" });
  await store.ok("DELETE /api/sessions/new-old");
  await store.ok("POST /api/trash/other/restore");
  await store.restart();
  await store.unchangedBy(async () => {
    for (const resend of resends.reverse()) await resend();
  });
});

promise("a resent append is recognised before any other check", async (store) => {
  await store.chat("s", ["u1", "a1"]);
  const options = { expected_version: await store.version("s"), parent_id: "a1" };
  const resend = async () => {
    has(await store.append("s", turns("u2", "a2"), options), { ids: ["u2", "a2"] });
  };
  await resend();
  await store.append("s", turns("u3"));
  await store.unchangedBy(resend);
  await store.ok(`POST ${S}/rewind`, { message_id: "u2" });
  await store.ok(`POST ${S}/end`, { reason: "idle" });
  await store.unchangedBy(resend);
});

promise("a refused write does not use up its key", async (store) => {
  const write = [`PATCH ${S}`, { title: "Plans" }, { "Idempotency-Key": "key" }];
  await store.refuses("not_found", ...write);
  await store.chat("s");
  has(await store.ok(...write), { title: "Plans" });
});
