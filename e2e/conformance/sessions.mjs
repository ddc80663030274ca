import assert from "node:assert/strict";
import { bodyOf, DAY, has, ids, MINUTE, turns } from "../driver.mjs";
import { promise } from "../suite.mjs";

promise("a session keeps its fields, and creating it again changes nothing", async (store) => {
  await store.chat("parent");
  const fields = {
    id: "s",
    title: "Port clash",
    source: "cli",
    model: "large",
    system_prompt: "Be brief.",
    session_key: "telegram:1",
    parent_session_id: "parent",
    metadata: { tags: ["a", 1, null] },
    started_at: 1700000000.25,
  };
  const created = await store.ok("POST /api/sessions", fields);
  has(created, { ...fields, archived: false, pinned: false });
  has(created, { ended_at: null, end_reason: null, deleted_at: null, head_id: null });
  has(created, { message_count: 0, stored_count: 0, tool_call_count: 0 });
  has(created, { input_tokens: 0, output_tokens: 0, cost_usd: 0 });
  assert.deepEqual(await store.session("s"), created);
  assert.deepEqual(await store.ok("POST /api/sessions", { id: "s", title: "Other" }), created);

  const bare = await store.ok("POST /api/sessions", {});
  has(bare, { title: null, model: null, session_key: null });
  assert.ok(Math.abs(bare.started_at - store.now()) < 5 * MINUTE);
  const namesake = await store.ok("POST /api/sessions", { title: fields.title });
  assert.notEqual(namesake.id, bare.id);
});

promise("an update changes only the fields that it names", async (store) => {
  await store.chat("s", ["u1"], { title: "Old", model: "small", system_prompt: "Be brief." });
  const version = await store.version("s");
  const renamed = await store.ok("PATCH /api/sessions/s", { title: "New", pinned: true });
  has(renamed, { title: "New", pinned: true, archived: false, model: "small", message_count: 1 });
  const rest = { archived: true, model: "large", system_prompt: "Explain.", metadata: { k: 1 } };
  await store.ok("PATCH /api/sessions/s", rest);
  has(await store.session("s"), { ...rest, title: "New", pinned: true, version });
});

promise("the list puts pinned sessions first, then the most recently active", async (store) => {
  for (const id of ["a", "b", "c", "d", "e", "shelved"]) {
    await store.chat(id, ["u1"], id < "c" ? { source: "cli" } : { source: "web", model: id });
    await store.advance(MINUTE);
  }
  await store.append("b", turns("u2"));
  await store.ok("PATCH /api/sessions/a", { pinned: true });
  await store.ok("PATCH /api/sessions/shelved", { archived: true });
  const list = async (query) => {
    const { sessions, total } = await store.ok(`GET /api/sessions?${query}`);
    return [ids(sessions).join(" "), total];
  };
  assert.deepEqual(await list(""), ["a b e d c", 5]);
  assert.deepEqual(await list("offset=2&limit=2"), ["e d", 5]);
  assert.deepEqual(await list("archived=only"), ["shelved", 1]);
  assert.deepEqual(await list("source=cli"), ["a b", 2]);
  assert.deepEqual(await list("model=d"), ["d", 1]);
  assert.equal((await list("archived=include"))[1], 6);
  const pages = await store.pages("/api/sessions?limit=2", "sessions");
  assert.deepEqual(pages.map(ids), [["a", "b"], ["e", "d"], ["c"]]);
});

promise("paging the list misses no session, though all began at one instant", async (store) => {
  const all = Array.from({ length: 23 }, (_, i) => `s${i + 10}`);
  for (const id of all) await store.chat(id, [], { started_at: 1700000000 });
  const pages = await store.pages("/api/sessions?archived=exclude", "sessions");
  assert.equal(pages[0].length, 20);
  assert.deepEqual(ids(pages.flat()).sort(), all);
});

promise("the first end reason stays until the session is reopened", async (store) => {
  await store.chat("s", ["u1"]);
  const ended = await store.ok("POST /api/sessions/s/end", { reason: "cli_close" });
  assert.equal(ended.end_reason, "cli_close");
  assert.ok(ended.ended_at >= ended.started_at);
  await store.advance(MINUTE);
  assert.deepEqual(await store.ok("POST /api/sessions/s/end", { reason: "idle" }), ended);
  has(await store.ok("POST /api/sessions/s/reopen"), { ended_at: null, end_reason: null });
  has(await store.ok("POST /api/sessions/s/end", { reason: "idle" }), { end_reason: "idle" });
  await store.append("s", turns("u2"));
  has(await store.session("s"), { ended_at: null, end_reason: null });
});

promise("a fork has its own copy of the path, and outlives its parent", async (store) => {
  await store.chat("s", ["u1"]);
  const large = { id: "a1", role: "assistant", content: "long reply ".repeat(250_000) };
  await store.append("s", [large, ...turns("u2", "a2")]);
  const path = (await store.messages("s")).slice(0, 2).map(bodyOf);
  const fork = await store.ok("POST /api/sessions/s/fork", { message_id: "a1" });
  has(fork, { parent_session_id: "s", message_count: 2, stored_count: 2 });
  await store.append(fork.id, [{ role: "user", content: "aside" }]);
  assert.deepEqual(await store.live("s"), ["u1", "a1", "u2", "a2"]);

  await store.ok("DELETE /api/sessions/s");
  await store.ok("DELETE /api/trash/s");
  const copy = (await store.messages(fork.id)).map(bodyOf);
  assert.deepEqual(copy, [...path, { role: "user", content: "aside" }]);
});

promise("the recoverable session is open or ended by accident, and has rows", async (store) => {
  const lookup = "GET /api/sessions/recoverable?session_key=k";
  const add = async (id, names, reason, session_key = "k") => {
    await store.advance(MINUTE);
    await store.chat(id, names, { session_key });
    if (reason) await store.ok(`POST /api/sessions/${id}/end`, { reason });
  };
  await store.refuses("not_found", lookup);
  await add("oldest", ["u1"], "agent_close");
  await add("reaped", ["u1"], "ws_orphan_reap");
  await add("closed", ["u1"], "cli_close");
  await add("blank", []);
  await add("stranger", ["u1"], null, "another key");
  const rewind = { message_id: "u1", confirm_empty_truncate: true };
  await store.ok("POST /api/sessions/reaped/rewind", rewind);
  for (const id of ["reaped", "oldest", "blank"]) {
    has(await store.ok(lookup), { id });
    await store.ok(`DELETE /api/sessions/${id}`);
  }
  await store.refuses("not_found", lookup);
});

promise("a session and the stats count messages, tool calls and tokens", async (store) => {
  const call = (id) => ({ id, type: "function", function: { name: "ls", arguments: "{}" } });
  await store.chat("a", ["u1"], { source: "cli", model: "large" });
  const usage = { input_tokens: 30, output_tokens: 4 };
  const reply = { id: "a1", role: "assistant", tool_calls: [call("1"), call("2")], usage };
  await store.append("a", [reply]);
  has(await store.session("a"), { ...usage, tool_call_count: 2, preview: "text of u1" });

  await store.advance(DAY);
  await store.chat("b", ["u1", "a1", "u2"], { source: "cli", model: "small" });
  await store.ok("POST /api/sessions/b/rewind", { message_id: "u2" });
  await store.ok("PATCH /api/sessions/b", { archived: true });
  await store.chat("gone", ["u1"], { source: "web" });
  await store.ok("DELETE /api/sessions/gone");
  const stats = await store.ok("GET /api/sessions/stats");
  has(stats, { ...usage, total: 2, archived: 1, trashed: 1, messages: 5, live_messages: 4 });
  has(stats, { by_source: { cli: 2 }, by_model: { large: 1, small: 1 } });
  const day = async (id) => new Date((await store.session(id)).started_at * 1000).toISOString();
  assert.deepEqual(stats.by_day, [
    { day: (await day("a")).slice(0, 10), sessions: 1, messages: 2 },
    { day: (await day("b")).slice(0, 10), sessions: 1, messages: 3 },
  ]);
});

promise("an id may hold any printable text", async (store) => {
  for (const id of ["a/b", "a b+c", "50%", "?x=1#y", "会话😀", "'; DROP TABLE x"]) {
    await store.chat(id, [id]);
    has(await store.session(id), { id, head_id: id });
    const name = encodeURIComponent(id);
    has(await store.ok(`DELETE /api/sessions/${name}/messages/${name}`), { message_count: 0 });
  }
});
