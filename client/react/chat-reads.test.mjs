// What a followed chat reads when another client writes to it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { Chat } from "@ai-sdk/react";
import { open } from "chatkeep";
import { until } from "../../e2e/hosts/support.mjs";
import { loadChat } from "../adapters/ai-sdk.ts";
import { ChatFollower } from "./chat-follower.ts";

const turn = (id, text = id) => ({ id, role: "user", parts: [{ type: "text", text }] });

async function follow(t, length) {
  const store = await open(undefined, { memory: true });
  await store.createSession({ id: "s" });
  await store.append(
    "s",
    Array.from({ length }, (_, n) => turn(`m${n}`)),
  );
  const chat = new Chat({ id: "s" });
  const stop = new ChatFollower(chat, () => undefined).start(store);
  t.after(() => {
    stop();
    return store.close();
  });
  return { store, chat };
}

test("an append or a revision in a chat of 10,000 messages reads only those messages", async (t) => {
  const { store, chat } = await follow(t, 10_000);
  await until("it is loaded", () => chat.messages.length > 0);
  await store.append("s", [turn("first")]); // it follows the feed's first report, which has the chat read again
  await until("it has caught up", () => chat.messages.at(-1).id === "first");

  const { mock } = t.mock.method(store, "listMessages");
  await store.append("s", [turn("new")]);
  await until("the append shows", () => chat.messages.at(-1).id === "new");
  await store.reviseMessage("s", "m7", turn("m7", "revised"));
  await until("the revision shows", () => chat.messages[7].parts[0].text === "revised");
  const pages = await Promise.all(mock.calls.map(({ result }) => result));
  assert.deepEqual(
    pages.flatMap(({ messages }) => messages.map(({ id }) => id)),
    ["new", "m7"],
  );
  assert.equal(chat.messages.length, 10_002);
});

test("after any change, the chat is as a new load would have it", async (t) => {
  const { store, chat } = await follow(t, 6);
  const call = { id: "c", type: "function", function: { name: "find", arguments: "{}" } };
  const changes = {
    call: () => store.append("s", [{ id: "call", role: "assistant", tool_calls: [call] }]),
    result: () => store.append("s", [{ role: "tool", tool_call_id: "c", content: "found" }]),
    rewind: () => store.rewind("s", { message_id: "m5" }),
    undo: () => store.restore("s"),
    branch: () => store.append("s", [turn("branch")], { parent_id: "m4" }),
    compaction: () => store.compact("s", [turn("summary")], { through: "m1" }),
    draft: () =>
      store.patchDraft("s", "d", { seq: 0, ops: [{ op: "append", path: "/content", text: "Half" }] }),
    patch: () =>
      store.patchDraft("s", "d", { seq: 1, ops: [{ op: "append", path: "/content", text: " more" }] }),
    removal: () => store.removeMessage("s", "m3"),
    redaction: () => store.redactMessage("s", "m2", { confirm: true }),
    purge: () => store.deleteSession("s").then(() => store.purgeSession("s")),
  };
  for (const [name, change] of Object.entries(changes)) {
    await change();
    const { messages } = await loadChat(store, "s");
    await until(`the ${name} shows`, () => isDeepStrictEqual(chat.messages, messages));
  }
});
