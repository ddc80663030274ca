import assert from "node:assert/strict";
import { ids } from "../driver.mjs";
import { promise } from "../suite.mjs";

promise("a reader can take the tree's shape first, and then only the bodies that it shows", async (store) => {
  await store.chat("s", ["a", "b", "c"]);
  await store.ok("POST /api/sessions/s/rewind", { message_id: "c" });
  const { messages } = await store.ok("GET /api/sessions/s/messages?outline=true");
  assert.deepEqual(
    messages.map(({ id, state, content }) => [id, state, content]),
    [
      ["a", "live", undefined],
      ["b", "live", undefined],
      ["c", "rewound", undefined],
    ],
  );
  const chosen = await store.ok("GET /api/sessions/s/messages?ids=c&ids=unknown&ids=a");
  assert.deepEqual(ids(chosen.messages), ["a", "c"]);
  assert.equal(chosen.messages[1].content, "text of c");
});

promise("a reader can take each message as parts, whichever app wrote it", async (store) => {
  await store.ok("POST /api/sessions", { id: "s" });
  const toolInvocations = [{ toolCallId: "c", toolName: "f", args: { x: 1 }, result: "y" }];
  const content = [{ type: "image", image: "https://example.com/z.png" }, { type: "chart" }];
  await store.ok("POST /api/sessions/s/messages", {
    messages: [
      { role: "user", text: "hello zebra" },
      { role: "assistant", content, toolInvocations },
    ],
  });
  assert.deepEqual((await store.ok("GET /api/sessions/s/messages?parts=true")).parts, [
    [{ kind: "text", text: "hello zebra" }],
    [
      { kind: "tool_call", name: "f", call_id: "c", input: { x: 1 } },
      { kind: "tool_result", name: "f", call_id: "c", output: "y" },
      { kind: "image", name: "", url: content[0].image, media_type: "", text: "" },
      { kind: "other", name: "chart", value: content[1] },
    ],
  ]);
  const { preview, tool_call_count } = await store.session("s");
  assert.deepEqual([preview, tool_call_count], ["hello zebra", 1]);
});

promise(
  "an outline names the first turn that came unseen after the transcript last changed",
  async (store) => {
    const firstArrival = async () =>
      (await store.ok("GET /api/sessions/s/messages?outline=true")).first_arrival_id;
    const exported = (...turns) => {
      const messages = turns.map((id, n) => ({ id, role: "user", content: id, timestamp: 1.7e9 + n }));
      return JSON.stringify({ id: "s", source: "cli", started_at: 1.7e9, messages });
    };
    await store.ok("POST /api/import", exported("a", "b"));
    await store.ok("POST /api/sessions/s/rewind", { message_id: "b" });
    await store.ok("POST /api/sessions/s/restore", { message_id: "b" });
    assert.equal(await firstArrival(), undefined);
    await store.ok("POST /api/import", exported("a", "b", "c", "d"));
    assert.equal(await firstArrival(), "c");
    await store.ok("POST /api/sessions/s/restore", { message_id: "d" });
    assert.equal(await firstArrival(), undefined);
  },
);

promise("a reader can take only what was added since a version, unless more has changed", async (store) => {
  await store.chat("s", ["a", "b"]);
  const { version } = await store.ok("GET /api/sessions/s");
  await store.ok("POST /api/sessions/s/messages", { messages: [{ id: "c", role: "user" }] });
  assert.deepEqual(ids((await store.ok(`GET /api/sessions/s/messages?since=${version}`)).messages), ["c"]);
  await store.ok("POST /api/sessions/s/rewind", { message_id: "b" });
  await store.refuses("stale", `GET /api/sessions/s/messages?since=${version}`);
});
