import assert from "node:assert/strict";
import { promise } from "../suite.mjs";

const idsIn = async (store, session) => (await store.messages(session)).map(({ id }) => id);

promise(
  "appends that are made at once keep their order, and each succeeds or fails by itself",
  async (store) => {
    await store.chat("s", ["u1"]);
    await store.chat("t", ["u1"]);
    const outcomes = await store.instance.run(async (client) => {
      const turn = (id, content = "line one\nline two") => [{ id, role: "user", content }];
      const settled = await Promise.allSettled([
        client.append("s", turn("a")),
        client.append("nowhere", turn("b")),
        client.append("t", turn("c"), { session_id: "s" }),
        client.append("s", turn("u1", "another text")),
        client.append("s", [{ content: "no role" }]),
        client.append("s", turn("d")),
      ]);
      return settled.map(({ value, reason }) => value?.head_id ?? `${reason.status} ${reason.code}`);
    });
    assert.deepEqual(outcomes, ["a", "404 not_found", "c", "409 id_conflict", "400 invalid", "d"]);
    assert.deepEqual(
      [await idsIn(store, "s"), await idsIn(store, "t")],
      [
        ["u1", "a", "d"],
        ["u1", "c"],
      ],
    );
  },
);

promise("a request of many appends is safe to send twice, and has a limit", async (store) => {
  await store.chat("s", ["u1"]);
  const line = (id) => JSON.stringify({ session_id: "s", messages: [{ id, role: "user" }] });
  const send = async () => (await store.ok("POST /api/appends", `${line("a")}\r\n\n${line("b")}\n`)).results;
  const results = await send();
  assert.deepEqual(
    results.map(({ status, body }) => [status, body.head_id]),
    [
      [200, "a"],
      [200, "b"],
    ],
  );
  await store.unchangedBy(async () => {
    await send();
    await store.refuses("too_large", "POST /api/appends", `${line("c")}\n`.repeat(1001));
  });
});
