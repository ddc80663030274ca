// Rewind, replace, compaction and restore only change which messages are live.
import assert from "node:assert/strict";
import { has, turns } from "../driver.mjs";
import { promise } from "../suite.mjs";

const FOUR = ["u1", "a1", "u2", "a2"];
const REWIND = "POST /api/sessions/s/rewind";
const REPLACE = "PUT /api/sessions/s/messages";
const COMPACT = "POST /api/sessions/s/compact";
const RESTORE = "POST /api/sessions/s/restore";

const summary = (id) => [{ id, role: "system", content: `summary ${id}` }];

/** Sends a write with the session's current version. */
async function current(store, line, body) {
  return store.ok(line, { ...body, expected_version: await store.version("s") });
}

promise("a rewind archives a message and all after it, until they are restored", async (store) => {
  await store.chat("s", FOUR);
  const before = await store.messages("s");
  const version = await store.version("s");
  const rewound = await store.ok(REWIND, { message_id: "u2" });
  has(rewound, { head_id: "a1", message_count: 2, stored_count: 4 });
  assert.notEqual(rewound.version, version);
  const states = { u1: "live", a1: "live", u2: "rewound", a2: "rewound" };
  assert.deepEqual(await store.states("s"), states);

  await store.append("s", turns("u2b"));
  has(await store.ok(RESTORE, { message_id: "u2" }), { head_id: "a2", stored_count: 5 });
  assert.deepEqual(await store.messages("s"), before);
  has(await store.states("s"), { u2b: "rewound" });
});

promise("an ordinal counts live user turns, and needs the version", async (store) => {
  await store.chat("s");
  await store.append("s", [...summary("sys"), ...turns(...FOUR, "u3", "a3")]);
  await store.ok("DELETE /api/sessions/s/messages/u1");
  await store.unchangedBy(async () => {
    await store.refuses("invalid", REWIND, { ordinal: 1 });
    const expected_version = await store.version("s");
    await store.refuses("invalid", REWIND, { ordinal: -1, expected_version });
    await store.refuses("invalid", REWIND, { ordinal: 2, expected_version });
  });
  await current(store, REWIND, { ordinal: 1 });
  assert.deepEqual(await store.live("s"), ["sys", "a1", "u2", "a2"]);
});

promise("every transcript write is refused against a stale version", async (store) => {
  await store.chat("s", ["u1", "a1"]);
  const expected_version = await store.version("s");
  await store.append("s", turns("u2", "a2"));
  const message = { role: "user", content: "changed" };
  await store.unchangedBy(async () => {
    for (const [line, body] of [
      ["POST /api/sessions/s/messages", { messages: turns("u3") }],
      [REPLACE, { messages: turns("u1") }],
      [REWIND, { message_id: "a1" }],
      [REWIND, { ordinal: 1 }],
      [COMPACT, { messages: [] }],
      [RESTORE, { message_id: "u1" }],
      ["PUT /api/sessions/s/messages/u1", { message, expected_revision: 1 }],
      ["DELETE /api/sessions/s/messages/u1", {}],
      ["POST /api/sessions/s/messages/u1/redact", { confirm: true }],
    ]) {
      await store.refuses("stale", line, { ...body, expected_version });
    }
  });
});

promise("leaving nothing live needs confirmation, which is checked first", async (store) => {
  await store.chat("s", ["u1"]);
  const stale = await store.version("s");
  await store.append("s", turns("u2"));
  await store.unchangedBy(async () => {
    for (const expected_version of [undefined, stale, await store.version("s")]) {
      await store.refuses("needs_confirmation", REWIND, { message_id: "u1", expected_version });
      await store.refuses("needs_confirmation", REWIND, { ordinal: 0, expected_version });
      await store.refuses("needs_confirmation", REPLACE, { messages: [], expected_version });
    }
  });
  const emptied = await current(store, REPLACE, { messages: [], confirm_empty_truncate: true });
  has(emptied, { head_id: null, message_count: 0, stored_count: 2 });
});

promise("a replace stores only what is new, and archives what it drops", async (store) => {
  await store.chat("s", ["u1", "a1"]);
  has(await store.ok(REPLACE, { messages: turns(...FOUR) }), { ids: FOUR, stored_count: 4 });
  await store.unchangedBy(async () => {
    await store.ok(REPLACE, { messages: await store.messages("s") });
    await store.refuses("invalid", REPLACE, { messages: turns("u1", "a1") });
    const expected_version = await store.version("s");
    await store.refuses("invalid", REPLACE, { messages: turns("u2", "a2"), expected_version });
  });
  await current(store, REPLACE, { messages: turns("u1", "a1b") });
  has(await store.states("s"), { u1: "live", a1: "rewound", a2: "rewound", a1b: "live" });
  const back = await current(store, REPLACE, { messages: turns(...FOUR) });
  has(back, { ids: FOUR, message_count: 4, stored_count: 5 });
  const anonymous = turns(...FOUR).map(({ id, ...message }) => message);
  has(await current(store, REPLACE, { messages: anonymous }), { ids: FOUR, stored_count: 5 });
});

promise("a replace keeps an edited message as a sibling that its old id finds", async (store) => {
  await store.chat("s", FOUR);
  const messages = turns(...FOUR);
  messages[2].content = "edited";
  const { ids } = await current(store, REPLACE, { messages });
  const [, , edited, moved] = await store.messages("s");
  assert.deepEqual(ids, ["u1", "a1", edited.id, moved.id]);
  has(edited, { origin_id: "u2", parent_id: "a1", content: "edited" });
  has(moved, { origin_id: "a2", parent_id: edited.id });
  has(await store.states("s"), { u2: "rewound", a2: "rewound" });

  has(await store.ok(REPLACE, { messages }), { ids, stored_count: 6 });
  await store.append("s", turns("u3"), { parent_id: "a2" });
  assert.deepEqual(await store.live("s"), [...ids, "u3"]);
});

promise("a summary stands in for the turns it covers, and later ones stay live", async (store) => {
  await store.chat("s", FOUR);
  const version = await store.version("s");
  await store.unchangedBy(() => store.refuses("invalid", COMPACT, { messages: summary("sum") }));
  const compacted = await store.ok(COMPACT, { messages: summary("sum"), through: "a1" });
  has(compacted, { ids: ["sum"], head_id: "a2", message_count: 3, stored_count: 5 });
  assert.notEqual(compacted.version, version);
  await store.append("s", turns("u3"));
  assert.deepEqual(await store.live("s"), ["sum", "u2", "a2", "u3"]);
  has(await store.states("s"), { u1: "compacted", a1: "compacted", sum: "live" });
  await store.unchangedBy(async () => store.ok(REPLACE, { messages: await store.messages("s") }));

  await store.append("s", turns("a1b"), { parent_id: "u1" });
  assert.deepEqual(await store.live("s"), ["u1", "a1b"], "this path does not hold a1");
  await store.ok(RESTORE, { message_id: "u3" });
  assert.deepEqual(await store.live("s"), ["sum", "u2", "a2", "u3"]);
  await store.ok(RESTORE, { message_id: "a1" });
  assert.deepEqual(await store.live("s"), [...FOUR, "u3"]);
});

promise("ten compactions leave one session that holds every turn", async (store) => {
  await store.chat("s");
  const all = [];
  for (let i = 0; i < 10; i++) {
    all.push(`u${i}`, `a${i}`);
    const { version } = await store.append("s", turns(`u${i}`, `a${i}`));
    await store.ok(COMPACT, { messages: summary(`sum${i}`), expected_version: version });
  }
  assert.deepEqual(await store.kept(), ["s"]);
  assert.deepEqual(await store.live("s"), ["sum9"]);
  has(await store.ok(RESTORE, { message_id: "u0" }), { stored_count: 30 });
  assert.deepEqual(await store.live("s"), all);
});

promise("a restore with no id undoes each rewrite in turn, newest first", async (store) => {
  await store.chat("s", [...FOUR, "u3", "a3"]);
  const history = [];
  for (const [line, body] of [
    [REWIND, { message_id: "u3" }],
    [REPLACE, { messages: turns("u1", "a1", "u2b") }],
    [COMPACT, { messages: summary("sum"), through: "a1" }],
    [COMPACT, { messages: [] }],
  ]) {
    history.push(await store.live("s"));
    await current(store, line, body);
  }
  assert.deepEqual(await store.live("s"), []);
  for (const earlier of history.reverse()) {
    await store.ok(RESTORE, {});
    assert.deepEqual(await store.live("s"), earlier);
  }
  await store.unchangedBy(() => store.refuses("invalid", RESTORE, {}));
});
