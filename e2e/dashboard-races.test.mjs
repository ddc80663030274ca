// What the user types or chooses in the dashboard is not undone by a reply, a write or an answer that comes later.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { MODEL, serveModel } from "./chat-model.mjs";
import { chat, eventually, visit } from "./dashboard.mjs";
import { jsonl } from "./fixtures.mjs";
import { unless } from "./hosts/index.mjs";

/** In the page: `hold(pattern)` keeps back the first call to the store that matches, and all after it. */
function holdCalls() {
  const post = Worker.prototype.postMessage;
  let [wanted, held] = [];
  Worker.prototype.postMessage = function (message) {
    if (!held && wanted?.test(`${message.call?.method} ${message.call?.target}`)) held = [];
    if (held) held.push(() => post.call(this, message));
    else post.call(this, message);
  };
  globalThis.hold = (pattern) => {
    wanted = pattern;
  };
  globalThis.holding = () => held !== undefined;
  globalThis.release = () => {
    const calls = held;
    wanted = held = undefined;
    for (const call of calls) call();
  };
}

async function start(t) {
  const [model, dashboard] = await Promise.all([serveModel(), visit(t)]);
  t.after(model.stop);
  const { page } = dashboard;
  await page.addInitScript(holdCalls);
  const settings = JSON.stringify({ url: model.url, key: "", model: MODEL, instructions: "" });
  await page.evaluate((settings) => localStorage.setItem("chatkeep-model", settings), settings);
  await page.reload();
  await page.getByRole("button", { name: "Try a sample history" }).waitFor();
  const turns = Array.from({ length: 60 }, (_, n) => `turn ${n}\n\nmore\n\nmore`);
  await dashboard.load(jsonl([chat("long", 1, turns)]));
  return {
    ...dashboard,
    model,
    box: page.getByRole("textbox", { name: "Message", exact: true }),
    /** Runs `begin`, and then `meanwhile` while the store has not heard a call that matches. */
    async during(pattern, begin, meanwhile) {
      await page.evaluate((pattern) => hold(pattern), pattern);
      await begin();
      await eventually(() => page.evaluate("holding()"), true);
      await meanwhile();
      await page.evaluate("release()");
    },
  };
}

describe("the dashboard", { skip: unless("chromium") }, () => {
  test("keeps the keys typed after a first message, and a dialog when the reply begins", async (t) => {
    const { page, box, model, transcript, dialog, go, see, choose, during } = await start(t);
    await go("#/new");
    await box.fill("first");
    const typeOn = async () => {
      await page.waitForURL(/#\/chat\//);
      await page.keyboard.type("e#p");
    };
    await during(/outline=true/, () => box.press("Enter"), typeOn);
    await see("first", transcript);
    assert.equal(await box.inputValue(), "e#p");

    const stream = await model.next();
    await choose("Chat actions", "Rename");
    await dialog.getByLabel("Title").fill("half typed");
    await stream.delta({ content: "Hello there" });
    await see("Hello there", transcript);
    await stream.finish();
    assert.equal(await dialog.getByLabel("Title").inputValue(), "half typed");
  });

  test("keeps an edit through another client's turn, and a visit to the end of the chat", async (t) => {
    const { page, message, chats, go, see, click, run } = await start(t);
    const editor = page.getByRole("textbox", { name: "Edit message" });
    await go("#/chat/long?message=m2");
    await message("m2").hover();
    await click("Edit", message("m2"));
    await editor.fill("a careful edit");
    await run((store) => store.append("long", [{ id: "new", role: "user", content: "from elsewhere" }]));
    await see("61 messages", page.getByRole("main"));
    assert.equal(await editor.evaluate((box) => box === document.activeElement), true);
    await go("#/settings");
    await editor.waitFor({ state: "detached" });
    await chats.waitFor();
    await go("#/chat/long?message=m2");
    assert.equal(await editor.inputValue(), "a careful edit");
  });

  test("takes no title for shortcuts, and stays where the user has gone since an undo", async (t) => {
    const { page, transcript, dialog, chats, go, click, run, during } = await start(t);
    const press = (keys) => () => page.keyboard.type(keys);
    await go("#/chat/long");
    await transcript.waitFor();
    await during(/^GET \/api\/sessions\/long$/, press("r"), press("epair"));
    await click("Cancel", dialog);
    const { archived, pinned } = await run((store) => store.getSession("long"));
    assert.deepEqual([archived, pinned], [false, false]);

    await page.keyboard.press("#");
    await chats.getByRole("link").waitFor({ state: "detached" });
    await during(
      /restore/,
      () => click("Undo"),
      () => go("#/settings"),
    );
    await chats.getByRole("link").waitFor();
    assert.match(page.url(), /#\/settings$/);
  });

  test("says when a restored version is shorter, and brings the longer one back", async (t) => {
    const { go, see, click, run } = await start(t);
    await run(async (store) => {
      await store.append("long", [{ id: "other", role: "assistant", content: "other" }], { parent_id: "m0" });
      await store.restore("long", { message_id: "m59" });
    });
    await go("#/chat/long?message=other");
    await click("Restore this version");
    await see("The one with 60 messages is kept.");
    await click("Undo");
    await eventually(() => run(async (store) => (await store.getSession("long")).head_id), "m59");
  });
});
