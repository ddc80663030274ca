// chatkeep/assistant-ui under assistant-ui's own runtimes, in Chromium.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { build } from "esbuild";
import { startChromium } from "./hosts/chromium.mjs";
import { serveSite } from "./hosts/site.mjs";
import { until } from "./hosts/support.mjs";

const bundling = build({
  entryPoints: [join(import.meta.dirname, "assistant-ui-page.mjs")],
  bundle: true,
  format: "esm",
  write: false,
  tsconfigRaw: {},
});
const [{ outputFiles }, browser] = await Promise.all([
  bundling,
  startChromium(undefined, { serviceWorkers: "block" }),
]);
const site = await serveSite();
after(() => browser.close());
after(site.stop);

async function openApp(t, name, kind) {
  const page = await browser.newPage();
  await page.route("**/page.js", (route) =>
    route.fulfill({ contentType: "text/javascript", body: outputFiles[0].text }),
  );
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (log) => log.type() === "error" && !/404/.test(log.text()) && errors.push(log.text()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  const becomes = async (expression, expected) => {
    const read = () => page.evaluate(expression);
    await until(expression, async () => isDeepStrictEqual(await read(), expected)).catch(async () =>
      assert.deepEqual(await read(), expected, expression),
    );
  };
  const load = async (id) => {
    await page.goto(`${site.url}/blank.html`);
    await page.evaluate(async (given) => (await import("/page.js")).start(...given), [name, kind]);
    if (id) await page.evaluate((id) => runtime.threads.switchToThread(id), id);
  };
  await load();
  return { page, run: (expression) => page.evaluate(expression), becomes, load };
}

for (const kind of ["local", "ai-sdk"]) {
  test(`the ${kind} runtime has its branches, selection, feedback and deletions after a reload`, async (t) => {
    const { page, run, becomes, load } = await openApp(t, "default", kind);
    const stored = (count) =>
      becomes("store.listSessions().then((page) => page.sessions[0]?.stored_count)", count);
    await run("runtime.thread.append('first')");
    await stored(2);
    const id = await run("runtime.threads.mainItem.getState().remoteId");
    const live = (...texts) =>
      becomes(
        `store.listMessages("${id}").then((page) => page.messages.map((m) => (m.parts ?? m.content)[0].text))`,
        texts,
      );
    for (let count = 3; count <= 7; count++) {
      await run("at(1).reload()");
      await stored(count);
    }
    await run("at(0).composer.beginEdit(); at(0).composer.setText('second'); at(0).composer.send()");
    await live("second", "answer 7");
    await run("at(0).switchToBranch({ position: 'previous' })");
    await becomes("shown()", ["first 1/2", "answer 6 6/6"]);
    await run("at(1).switchToBranch({ position: 'previous' })");
    await live("first", "answer 5");
    await run("at(1).submitFeedback({ type: 'positive' })");
    await becomes(`store.listMessages("${id}").then((page) => page.messages[1].revision)`, 2);
    await load(id);
    await becomes("shown()", ["first 1/2", "answer 5 5/6 positive"]);

    await run("runtime.thread.append('third')");
    await live("first", "answer 5", "third", "answer 8");
    await run("at(2).delete()");
    await live("first", "answer 5", "answer 8");
    // The AI SDK runtime shows two replies in a row as one.
    const replies =
      kind === "local" ? ["answer 5 5/6 positive", "answer 8 1/1"] : ["answer 5,answer 8 5/6 positive"];
    await becomes("shown()", ["first 1/2", ...replies]);
    await load(id);
    await becomes("shown()", ["first 1/2", ...replies]);
    await becomes(
      `store.search("third", { session_id: "${id}" }).then((page) => page.results.map((hit) => hit.state))`,
      ["removed"],
    );
    await becomes("store.check().then((report) => report.problems)", []);
    await page.goto(`${site.url}/#/chat/${id}`);
    await page.getByRole("region", { name: "Transcript" }).getByText("answer 8").waitFor();
  });

  test(`the ${kind} runtime changes nothing by opening a chat, and only adds feedback to another app's`, async (t) => {
    const { run, becomes, load } = await openApp(t, `${kind}-foreign`, kind);
    await run(async () => {
      for (const id of ["rewound", "rated"]) {
        await store.createSession({ id });
        await store.append(id, [
          { id: "q", role: "user", content: "Hello" },
          { role: "assistant", content: "Hi", model: "m" },
        ]);
      }
      await store.rewind("rewound", { message_id: "q", confirm_empty_truncate: true });
    });
    await load("rewound");
    await becomes("runtime.thread.getState().isLoading", false);
    await becomes("shown()", []);
    await run("runtime.threads.switchToThread('rated')");
    await becomes("shown()", ["Hello 1/1", "Hi 1/1"]);
    await run("at(1).submitFeedback({ type: 'positive' })");
    await becomes("store.listMessages('rated').then(({ messages: [, m] }) => [m.revision, m.model])", [
      2,
      "m",
    ]);
    await becomes("store.getSession('rewound').then((session) => session.message_count)", 0);
  });

  test(`the ${kind} runtime lists, opens, renames, archives and deletes another app's chat`, async (t) => {
    const { run, becomes, load } = await openApp(t, `${kind}-list`, kind);
    await run(`store.createSession({ id: "old" }).then(() => store.append("old", [
      { role: "user", content: "Hello" },
      { role: "system", content: "context", hidden: true },
      { role: "assistant", content: "Hi" },
    ]))`);
    await load("old");
    await becomes("shown()", ["Hello 1/1", "Hi 1/1"]);
    await becomes("runtime.threads.mainItem.getState().title", "Hello");
    await run("runtime.threads.mainItem.rename('Greeting').then(() => runtime.threads.mainItem.archive())");
    await load();
    await becomes("runtime.threads.getState().archivedThreadIds", ["old"]);
    await becomes("runtime.threads.getItemById('old').getState().title", "Greeting");
    await run("runtime.threads.getItemById('old').delete()");
    await becomes("store.listTrash().then((page) => page.sessions.map((s) => s.stored_count))", [3]);
  });
}

test("a history without a list keeps an app's own format, upserts, and deletes twice", async (t) => {
  const { run } = await openApp(t, "format", "local");
  const result = await run(async () => {
    const history = () =>
      threadHistoryAdapter(store, "own").withFormat({
        format: "notes/1",
        getId: ({ key }) => key,
        encode: ({ message }) => ({ text: message.text }),
        decode: ({ id, parent_id, content }) => ({ parentId: parent_id, message: { key: id, ...content } }),
      });
    const item = (key, text, parentId = null) => ({ parentId, message: { key, text } });
    await history().append(item("a", "draft"));
    await history().update(item("a", "temple"));
    await history().update(item("b", "garden", "a"));
    for (const key of ["b", "b", "unknown"]) await history().delete([item(key)]);
    return [await history().load(), (await store.search("temple")).results.length];
  });
  const messages = [{ parentId: null, message: { key: "a", text: "temple" } }];
  assert.deepEqual(result, [{ headId: "a", messages }, 1]);
});

test("a message is kept with its attachment's content, and without the File behind it", async (t) => {
  const { run, becomes } = await openApp(t, "attached", "local");
  const attachment = { id: "a", type: "document", name: "n.txt", content: [{ type: "text", text: "notes" }] };
  await run(`runtime.thread.append({
    role: "user",
    content: [{ type: "text", text: "Read this" }],
    attachments: [{ ...${JSON.stringify(attachment)}, file: new File(["notes"], "n.txt") }],
  })`);
  await becomes("store.listSessions().then((page) => page.sessions[0]?.stored_count)", 2);
  const id = await run("runtime.threads.mainItem.getState().remoteId");
  await becomes(`store.listMessages("${id}").then((page) => page.messages[0].attachments)`, [attachment]);
});
