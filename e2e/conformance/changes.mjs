import assert from "node:assert/strict";
import { has, turns } from "../driver.mjs";
import { promise } from "../suite.mjs";

promise("the changes since a position name every session that was written, and no other", async (store) => {
  for (const id of ["a", "b", "quiet"]) await store.chat(id, ["u1", "a1"]);
  let { position } = await store.ok("GET /api/changes");
  async function changed() {
    const news = await store.ok(`GET /api/changes?since=${position}`);
    assert.equal(news.all, false);
    position = news.position;
    return news.sessions.sort();
  }
  await store.snapshot();
  assert.deepEqual(await changed(), []);

  const patch = (seq) => ({ seq, ops: [{ op: "append", path: "/content", text: "x" }] });
  for (const [line, body] of [
    ["POST /api/sessions/a/messages", { messages: turns("u2") }],
    ["PATCH /api/sessions/a", { title: "Named" }],
    ["PATCH /api/sessions/a/drafts/d", patch(1)],
    ["PATCH /api/sessions/a/drafts/d", patch(2)],
    ["POST /api/sessions/a/drafts/d/seal"],
    ["POST /api/sessions/a/rewind", { message_id: "u2" }],
    ["POST /api/sessions/a/messages/u1/redact", { confirm: true }],
    ["DELETE /api/sessions/a"],
    ["DELETE /api/trash/a"],
  ]) {
    await store.ok(line, body);
    assert.deepEqual(await changed(), ["a"], line);
  }
  await store.append("b", turns("u2"));
  await store.chat("c");
  await store.restart();
  assert.deepEqual(await changed(), ["b", "c"]);
  has(await store.ok(`GET /api/changes?since=${position + 1000}`), { position, all: true });
});

promise("a subscriber hears of each write, and of the store's closing and restart", async (store) => {
  // Local workerd takes ten seconds to end a socket, so it is spared the second half.
  const closing = !store.instance.alarmsRun;
  const heard = await store.instance.run(async (client, closing) => {
    const reports = new TransformStream();
    const [writer, reader] = [reports.writable.getWriter(), reports.readable.getReader()];
    const stop = client.subscribe((change) => writer.write(change));
    const heard = [];
    const hear = async () => {
      const { all, sessions } = (await reader.read()).value;
      heard.push(all ? "all" : sessions.join());
    };
    try {
      await hear();
      await client.createSession({ id: "s" }).then(hear);
      await client.append("s", [{ role: "user" }]).then(hear);
      if (!closing) return heard;
      await client.eraseStore({ confirm: true }).then(hear);
      await client.restartStore().then(hear);
      return heard;
    } finally {
      stop();
    }
  }, closing);
  assert.deepEqual(heard, ["all", "s", "s", ...(closing ? ["all", "all"] : [])]);
});
