import assert from "node:assert/strict";
import { test } from "node:test";
import { ChatkeepError, connect } from "chatkeep";

const json = (body, init) => () => Response.json(body, init);
const dropped = () => Promise.reject(new TypeError("fetch failed"));

/** A client whose requests get these answers in turn. */
function scripted(answers, options) {
  const sent = [];
  const fetch = async (url, { method, headers, body }) => {
    sent.push({ url, method, body, headers: Object.fromEntries(headers) });
    return answers.shift()();
  };
  return { sent, store: connect("https://hub.example/base/", { token: "secret", fetch, ...options }) };
}

test("an append that got no answer is resent with the same message ids", async () => {
  const { store, sent } = scripted([dropped, json({ ids: [] })]);
  const messages = [{ role: "user" }, { role: "assistant", id: "mine" }, { role: "user" }];
  await store.append("a/b c", messages);

  assert.deepEqual(sent[1], sent[0]);
  assert.equal(sent[0].url, "https://hub.example/base/api/sessions/a%2Fb%20c/messages");
  assert.equal(sent[0].headers.authorization, "Bearer secret");
  const ids = JSON.parse(sent[0].body).messages.map(({ id }) => id);
  assert.equal(ids[1], "mine");
  assert.equal(new Set(ids.filter(Boolean)).size, 3);
  assert.deepEqual(messages[0], { role: "user" });
});

test("any other write keeps its key when resent, and the next write gets another", async () => {
  const cutShort = () =>
    new Response(new ReadableStream({ pull: dropped }), { headers: { "Content-Type": "application/json" } });
  const busy = json({ code: "unavailable", detail: "busy" }, { status: 503 });
  const { store, sent } = scripted([cutShort, busy, json({}), json({})]);
  await store.restore("s");
  await store.fetch("/api/sessions/s/restore", { method: "post" });

  const [first, second, third, next] = sent.map(({ headers }) => headers["idempotency-key"]);
  assert.ok(first && next);
  assert.deepEqual([second, third], [first, first]);
  assert.notEqual(next, first);
});

test("a refusal is not resent, and keeps its code", async () => {
  const { store, sent } = scripted([json({ code: "stale", detail: "it changed" }, { status: 409 })]);
  const error = await store.rewind("s", { message_id: "m" }).catch((error) => error);
  assert.ok(error instanceof ChatkeepError);
  assert.deepEqual([error.code, error.status, error.message, sent.length], ["stale", 409, "it changed", 1]);
});

test("a long Retry-After is left to the app", async () => {
  const headers = { "Retry-After": "3600" };
  const { store } = scripted([json({ code: "rate_limited", detail: "wait" }, { status: 429, headers })]);
  await assert.rejects(store.stats(), { code: "rate_limited" });
});

test("no answer, or another server's, is unavailable", async () => {
  const { store } = scripted([dropped, () => new Response("<html>")], { retries: 0 });
  await assert.rejects(store.stats(), { code: "unavailable", message: /no answer from https:\/\/hub/ });
  await assert.rejects(store.stats(), { code: "unavailable", message: /check the address/ });
});

test("an id never turns a call into another route's", async () => {
  const { store, sent } = scripted([]);
  for (const id of ["", ".", "..", undefined, "\ud800"]) {
    await assert.rejects(store.purgeSession(id), { code: "invalid" });
    await assert.rejects(store.removeMessage("s", id), { code: "invalid" });
  }
  await assert.rejects(store.deleteSession("empty"), { code: "invalid" });
  await assert.rejects(store.fetch("@elsewhere.example/api/sessions"), TypeError);
  assert.deepEqual(sent, []);
});

test("close waits for the calls in flight, and refuses later ones", async () => {
  const { store, sent } = scripted([dropped, json({ total: 7 })]);
  const stats = store.stats();
  await store.close();
  assert.equal(sent.length, 2);
  assert.deepEqual(await stats, { total: 7 });
  await assert.rejects(store.stats(), { code: "unavailable", message: /closed/ });
});
