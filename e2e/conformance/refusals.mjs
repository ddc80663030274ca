// Bad input gets the documented error and changes nothing.
import assert from "node:assert/strict";
import { turns } from "../driver.mjs";
import { promise } from "../suite.mjs";

const S = "/api/sessions/s";
const APPEND = `POST ${S}/messages`;
const MIB = 1 << 20;

/** Sends each `[line, body]` to a store that has something to lose. */
async function refusesAll(store, code, requests) {
  await store.endedChat("s", ["u1", "a1"]);
  await store.endedChat("blank");
  await store.chat("binned", ["u1"]);
  await store.ok("DELETE /api/sessions/binned");
  await store.unchangedBy(async () => {
    for (const [line, body] of requests) await store.refuses(code, line, body);
  });
}

promise("malformed JSON is refused, and never read as no parameters", (store) => {
  const lines = ["POST /api/sessions", APPEND, "DELETE /api/sessions/empty", "DELETE /api/trash"];
  const bodies = ["{", '{"ids":["a"', '{"ids":[],}', "{} {}", "[]", "7", "text"];
  const notUtf8 = Buffer.from('{"messages":[{"role":"user","content":"\xff"}]}', "latin1");
  return refusesAll(store, "invalid", [
    ...lines.flatMap((line) => bodies.map((body) => [line, body])),
    [APPEND, new Uint8Array(notUtf8)],
  ]);
});

promise("wrong types, values and names are refused", (store) =>
  refusesAll(store, "invalid", [
    ...[7, "", "a\nb", "x".repeat(257), "empty", "search", "stats", "prune", "recoverable"].map((id) => [
      "POST /api/sessions",
      { id },
    ]),
    ["POST /api/sessions", { title: 7 }],
    ["POST /api/sessions", { started_at: "yesterday" }],
    [`PATCH ${S}`, { title: "New", pinned: "perhaps" }],
    [`PATCH ${S}`, { titel: "New" }],
    [`POST ${S}/attach`, {}],
    ...["limit=many", "limit=-1", "offset=-1", "archived=maybe", "cursor=junk"].map((query) => [
      `GET /api/sessions?${query}`,
    ]),
    ["GET /api/sessions/recoverable"],
    [`GET ${S}/messages?include=some`],
    [`GET ${S}/messages?cursor=junk`],
    [APPEND, {}],
    [APPEND, { messages: "hello" }],
    [APPEND, { messages: turns("u2"), parent_id: 7 }],
    [`PUT ${S}/messages`, { confirm_empty_truncate: true }],
    [`POST ${S}/rewind`, {}],
    [`POST ${S}/rewind`, { ordinal: 0.5 }],
    [`PUT ${S}/messages/u1`, { message: "hello", expected_revision: 1 }],
    ["POST /api/sessions/bulk-delete", { ids: "s" }],
    ["POST /api/sessions/bulk-delete", { ids: ["s", 7] }],
    ["POST /api/sessions/prune", { older_than_days: -1 }],
    ["POST /api/sessions/prune", { older_than_days: 0, dryrun: true }],
    ["POST /api/maintenance", { trash_after_days: -1 }],
    ["DELETE /api/sessions/empty", { ids: "blank" }],
    [`DELETE ${S}?if_empty=perhaps`],
    ["DELETE /api/trash", { id: "other" }],
  ]),
);

promise("one bad message refuses its whole batch", (store) =>
  refusesAll(
    store,
    "invalid",
    [
      null,
      "hello",
      { content: "no role" },
      { role: 7 },
      { role: "user", id: 7 },
      { role: "user", id: "" },
      { role: "user", timestamp: "noon" },
      { role: "user", state: "California" },
      { role: "user", revision: "B" },
      { role: "user", draft: 7 },
      { role: "user", parent_id: {} },
    ].map((bad) => [APPEND, { messages: [...turns("good"), bad] }]),
  ),
);

promise("unknown routes, sessions and messages are not found", (store) => {
  const nobody = "/api/sessions/nobody";
  const message = { role: "user", content: "hello" };
  return refusesAll(store, "not_found", [
    ["GET /api/nothing"],
    [`GET ${nobody}`],
    [`GET ${nobody}/messages`],
    [`PATCH ${nobody}`, { title: "New" }],
    [`DELETE ${nobody}`],
    [`POST ${nobody}/end`, { reason: "idle" }],
    [`POST ${nobody}/reopen`],
    [`POST ${nobody}/attach`, { client: "tab" }],
    [`POST ${nobody}/messages`, { messages: [message] }],
    [`PUT ${nobody}/messages`, { messages: [message] }],
    ["POST /api/trash/nobody/restore"],
    ["DELETE /api/trash/nobody"],
    [APPEND, { messages: [message], parent_id: "none" }],
    [`POST ${S}/fork`, { message_id: "none" }],
    [`POST ${S}/rewind`, { message_id: "none" }],
    [`POST ${S}/restore`, { message_id: "none" }],
    [`POST ${S}/compact`, { messages: [message], through: "none" }],
    [`PUT ${S}/messages/none`, { message, expected_revision: 1 }],
    [`GET ${S}/messages/none/revisions`],
    [`DELETE ${S}/messages/none`],
    [`POST ${S}/messages/none/redact`, { confirm: true }],
  ]);
});

promise("JSON may nest deeply, but not past the limit", async (store) => {
  const nested = (depth) =>
    `{"messages":[{"role":"user","content":${"[".repeat(depth)}${"]".repeat(depth)}}]}`;
  await refusesAll(store, "invalid", [
    [APPEND, nested(201)],
    [APPEND, nested(100_000)],
  ]);
  await store.ok(APPEND, nested(190));
  const [{ content }] = JSON.parse(nested(190)).messages;
  assert.deepEqual((await store.messages("s"))[2].content, content);
});

promise("a message of 20 MiB round-trips, and a larger one is refused", async (store) => {
  // Pieces of 11 to 13 bytes put some emoji across a boundary, whatever the size of a chunk.
  const pieces = Array.from({ length: 2 * MIB }, (_, i) => `😀${i.toString(36)}😀`).join("");
  const fitting = Buffer.from(pieces).toString("utf8", 0, 20 * MIB);
  const message = { id: "big", role: "tool", content: fitting };
  const larger = { ...message, content: "x".repeat(21 * MIB) };
  await refusesAll(store, "too_large", [[APPEND, { messages: [larger] }]]);
  await store.append("s", [message]);
  const { content } = (await store.messages("s")).at(-1);
  assert.ok(content === fitting, "the text differs"); // assert.equal would print all of it
});

promise(
  "a request over 25 MiB is refused",
  (store) => {
    const half = { role: "user", content: "x".repeat(13 * MIB) };
    return refusesAll(store, "too_large", [[APPEND, { messages: [half, half] }]]);
  },
  { network: true },
);

promise(
  "a request without the token is refused",
  async (store) => {
    const { url, token } = store.instance;
    await store.chat("s", ["u1"]);
    await store.unchangedBy(async () => {
      for (const value of ["", "Bearer", "Bearer wrong", `Bearer ${token}x`, `Basic ${token}`]) {
        for (const line of ["GET /api/sessions", `DELETE ${S}`, "GET /api/nothing"]) {
          await store.refuses("unauthorized", line, undefined, { Authorization: value });
        }
      }
    });
    const bare = await fetch(`${url}/api/sessions?token=${token}`);
    assert.deepEqual([bare.status, (await bare.json()).code], [401, "unauthorized"]);
  },
  { network: true },
);
