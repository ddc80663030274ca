// The dashboard follows a long chat by reading only what has changed.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { connect } from "chatkeep";
import { eventually, visit } from "./dashboard.mjs";
import { unless } from "./hosts/index.mjs";
import { scratch, TOKEN } from "./hosts/support.mjs";
import { command, nativeHub } from "./sync.mjs";

const turn = (id, content = id) => ({ id, role: "user", content });

test("one append to 10,000 messages reads a few KB, and every change shows", {
  skip: unless("chromium"),
}, async (t) => {
  const folder = scratch();
  const hub = await nativeHub(join(folder, "hub.db"));
  t.after(() => hub.stop());
  const store = connect(hub.url, { token: TOKEN });
  await store.createSession({ id: "long" });
  await store.append(
    "long",
    Array.from({ length: 10_000 }, (_, n) => turn(`m${n}`)),
  );

  const { page, go, see, message, transcript } = await visit(t, `${hub.url}/#token=${TOKEN}`);
  await page.getByRole("list", { name: "Chats", exact: true }).waitFor();
  await go("#/chat/long");
  const endsWith = (...ids) =>
    eventually(
      () =>
        transcript
          .locator("article")
          .evaluateAll((all, n) => all.slice(-n).map(({ dataset }) => dataset.id), ids.length),
      ids,
    );
  await endsWith("m9999");
  await store.append("long", [turn("first")]); // it follows the feed's first report, which has the chat read again
  await endsWith("m9999", "first");

  /** Makes a change, and checks how much of the transcript is read until it shows. */
  async function readsLittle(change, shown) {
    const bodies = [];
    const note = (response) => response.url().includes("/messages") && bodies.push(response.body());
    page.on("response", note);
    await change();
    await shown();
    page.off("response", note);
    const bytes = Buffer.concat(await Promise.all(bodies)).length;
    assert.ok(bytes > 0 && bytes < 30_000, `it read ${bytes} bytes`); // the whole outline has over a million
  }
  const append = (id, ...before) =>
    readsLittle(
      () => store.append("long", [turn(id)]),
      () => endsWith(...before, id),
    );

  await append("a", "first");
  await readsLittle(
    () => store.reviseMessage("long", "a", turn("a", "revised")),
    () => see("revised", message("a")),
  );

  await store.rewind("long", { message_id: "a" });
  await see("rewound", transcript);
  await append("b", "first");

  await store.compact("long", [turn("summary")], { through: "m9998" });
  await see("compacted", transcript);
  await append("c", "summary", "m9999", "first", "b");

  const patch = (seq, text) =>
    store.patchDraft("long", "d", { seq, ops: [{ op: "append", path: "/content", text }] });
  await readsLittle(
    () => patch(0, "Half"),
    () => see("Half", message("d")),
  );
  await readsLittle(
    () => patch(1, " a reply"),
    () => see("Half a reply", message("d")),
  );
  await store.sealDraft("long", "d");

  // Another device's append arrives by a sync.
  const file = join(folder, "device.db");
  const device = await nativeHub(file);
  t.after(() => device.stop());
  await command("sync", hub.url, "--db", file);
  await connect(device.url, { token: TOKEN }).append("long", [turn("e")]);
  await readsLittle(
    () => command("sync", hub.url, "--db", file),
    () => endsWith("c", "d", "e"),
  );
});
