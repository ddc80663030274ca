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
