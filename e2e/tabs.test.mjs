// Tabs that close, reload and crash. CHATKEEP_SOAK=N makes the first two tests N times as long.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { has } from "./driver.mjs";
import { startChromium } from "./hosts/chromium.mjs";
import { ENGINES } from "./hosts/engines.mjs";
import { startFirefox } from "./hosts/firefox.mjs";
import { unless } from "./hosts/index.mjs";
import { serveSite } from "./hosts/site.mjs";
import { until } from "./hosts/support.mjs";
import { importFiller, SOAK, seeded, Tabs } from "./tabs.mjs";

const BROWSERS = {
  chromium: { start: startChromium, faults: ["kill", "close"], rounds: 8, reloads: 50 },
  encrypted: {
    start: startChromium,
    faults: ["kill", "close"],
    messages: 40,
    rounds: 4,
    reloads: 6,
    engine: ENGINES.encrypted,
  },
  firefox: { start: startFirefox, faults: ["close"], rounds: 4, reloads: 10 },
};

// Lets a test lose the answers to other tabs, once the worker has given `answers` more of them.
const SILENCEABLE = `{
  let answers = Infinity;
  const post = BroadcastChannel.prototype.postMessage;
  const control = new BroadcastChannel("silence");
  control.onmessage = ({ data }) => {
    if (typeof data !== "number" || !control.owner) return;
    answers = data;
    post.call(control, "ready");
  };
  BroadcastChannel.prototype.postMessage = function (message) {
    control.owner = true;
    if (!message.id || answers-- > 0) post.call(this, message);
    else post.call(control, "lost");
  };
}`;

/** In a page: starts `act()`, and resolves once the owner has done the work of an answer and lost it. */
const loseAnswer = (answers, act) => `new Promise((resolve) => {
  const control = (globalThis.control = new BroadcastChannel("silence"));
  control.onmessage = ({ data }) => {
    if (data === "ready") globalThis.outcome = (${act})();
    else resolve(control.close());
  };
  control.postMessage(${answers});
})`;

/** In a page: appends this writer's next messages up to a number, leaving their ids to the library. */
async function write([writer, upTo]) {
  globalThis.next ??= (await store.getSession(writer)).stored_count;
  for (; next < upTo; globalThis.next++) {
    const messages = [{ role: "user", content: `${next}` }];
    if (next % 2) await store.append(writer, messages);
    else {
      const init = { method: "POST", body: JSON.stringify({ messages }) };
      const response = await store.fetch(`/api/sessions/${writer}/messages`, init);
      if (!response.ok) throw new Error(await response.text());
    }
    console.log(`acknowledged ${next + 1}`);
  }
}

/** In a page: the text of an export. */
const exported = async () => new Response(await store.export()).text();

for (const [
  name,
  { start, faults, messages = 200, rounds, reloads, engine = ENGINES.default },
] of Object.entries(BROWSERS)) {
  describe(`tabs in ${name}`, { skip: unless(name), timeout: 600_000 * SOAK }, () => {
    const [worstFault] = faults;
    let browser;
    let site;
    before(async () => {
      const rewrite = (path, bytes) => (path === engine.worker ? SILENCEABLE + bytes : bytes);
      [browser, site] = await Promise.all([start(), serveSite({ rewrite })]);
    });
    after(async () => {
      await browser?.close();
      site?.stop();
    });

    test("three tabs append while the owner goes again and again, and each message exists once", async (t) => {
      const [each, total, random] = [messages * SOAK, rounds * SOAK, seeded(1)];
      const tabs = new Tabs(t, browser, site, engine);
      const writers = ["a", "b", "c"].map((id) => ({ id, acknowledged: 0 }));
      let onAcknowledged;
      async function seat(writer) {
        writer.page = await tabs.open();
        writer.page.on("console", (message) => {
          writer.acknowledged = Number(
            /^acknowledged (\d+)/.exec(message.text())?.[1] ?? writer.acknowledged,
          );
          onAcknowledged?.();
        });
        const session = await writer.page.evaluate((id) => store.createSession({ id }), writer.id);
        assert.ok(session.stored_count >= writer.acknowledged, "an acknowledged message is missing");
      }
      for (const writer of writers) await seat(writer);

      for (let round = 1; round <= total; round++) {
        const owner = await tabs.owner(writers.map(({ page }) => page));
        const busy = new Promise((resolve) => {
          onAcknowledged = resolve;
        });
        const writing = writers.map(({ id, page }) => {
          const written = page.evaluate(write, [id, Math.floor((each * round) / total)]);
          return page === owner ? void written.catch(() => {}) : written;
        });
        const fault = busy
          .then(() => sleep(20 * random()))
          .then(() => tabs[faults[round % faults.length]](owner));
        await Promise.all([fault, ...writing]);
        await seat(writers.find(({ page }) => page === owner));
      }

      const expected = Array.from({ length: each }, (_, i) => `${i}`);
      for (const { id, page } of writers) {
        await page.evaluate(write, [id, each]);
        const stored = await page.evaluate(async (id) => {
          const contents = [];
          for (let page, cursor; cursor !== null; cursor = page.next_cursor) {
            page = await store.listMessages(id, { include: "all", cursor });
            contents.unshift(...page.messages.map(({ content }) => content));
          }
          return contents;
        }, id);
        assert.deepEqual(stored, expected);
      }
      has(await writers[0].page.evaluate(() => store.check()), { ok: true });
      t.diagnostic(
        `${name}: ${3 * each} messages exist once after ${total} owners went (${faults.join(", ")})`,
      );
    });

    test("reloads at random moments of start-up change nothing", async (t) => {
      const random = seeded(2);
      const tabs = new Tabs(t, browser, site, engine);
      const page = await tabs.blank();
      // The span follows the machine's pace, so that the last moments of start-up get their share.
      let spanMs = 300;
      async function reloadWhileOpening(count) {
        const begin = ([name, options, ms]) => {
          sessionStorage.opened = "no";
          setTimeout(() => location.reload(), ms);
          import("/chatkeep.js")
            .then(({ open }) => open(name, options))
            .then(() => (sessionStorage.opened = "yes"));
        };
        let finished = 0;
        for (let i = 0; i < count; i++) {
          await Promise.all([
            page.waitForNavigation(),
            page.evaluate(begin, [tabs.name, engine.options, 5 + spanMs * random()]),
          ]);
          const opened = (await page.evaluate("sessionStorage.opened")) === "yes";
          finished += opened;
          spanMs = Math.min(spanMs * (opened ? 0.6 : 1.15), 5000);
        }
        return finished;
      }
      await reloadWhileOpening(3 * SOAK); // while the store is being made
      await tabs.open(page);
      await page.evaluate(importFiller, 20);
      const before = await page.evaluate(exported);
      await page.reload();
      const finished = await reloadWhileOpening(reloads * SOAK);

      await tabs.open(page);
      assert.equal(await page.evaluate(exported), before);
      has(await page.evaluate(() => store.check()), { ok: true });
      t.diagnostic(`${name}: unchanged by ${reloads * SOAK} reloads, ${finished} of them just after opening`);
    });

    test("a write, an import and an export whose answer died with the owner each complete once", async (t) => {
      const tabs = new Tabs(t, browser, site, engine);
      const owners = [await tabs.open(), await tabs.open(), await tabs.open()];
      const page = await tabs.open();
      async function survive(answers, act, meanwhile) {
        const owner = await tabs.owner(owners);
        await page.evaluate(loseAnswer(answers, act));
        await meanwhile?.(owner);
        owners.splice(owners.indexOf(owner), 1);
        await tabs[worstFault](owner);
        return page.evaluate("outcome");
      }

      await page.evaluate(() => store.createSession({ id: "0" }));
      await survive(0, () =>
        Promise.all([
          store.createSession(),
          ...["x", "y", "z"].map((content) => store.append("0", [{ role: "user", content }])),
        ]),
      );
      const { messages } = await page.evaluate(() => store.listMessages("0", { include: "all" }));
      assert.equal(messages.map(({ content }) => content).join(""), "xyz");

      const report = await survive(1, `() => (${importFiller})(500)`);
      assert.ok(report.unchanged > 0, "the import had not begun");
      assert.equal(report.imported + report.unchanged, 500);
      has(await page.evaluate(() => store.stats()), { total: 502, messages: 503 });

      const renameFirst = (owner) => owner.evaluate(() => store.updateSession("0", { title: "Renamed" }));
      assert.equal(await survive(3, exported, renameFirst), await page.evaluate(exported));
    });

    test("tabs that go mid-stream leave interrupted drafts and are detached, and the others hear", async (t) => {
      const tabs = new Tabs(t, browser, site, engine);
      const [owner, follower, watcher] = [await tabs.open(), await tabs.open(), await tabs.open()];
      await watcher.evaluate(() => {
        globalThis.heard = [];
        store.subscribe(({ all, sessions }) => heard.push(...(all ? ["all"] : sessions)));
      });
      async function stream(id) {
        await store.createSession({ id });
        await store.attach(id);
        const draft = store.draft(id, { interval: 20 });
        draft.append("Saved.");
        await draft.flush();
        setInterval(() => draft.append(" More."), 10);
      }
      const draftOf = async (id) => (await watcher.evaluate((id) => store.listMessages(id), id)).messages[0];
      const reap = (page) =>
        page.evaluate(async () => (await store.maintain({ reap_after_seconds: 0 })).reaped);
      await follower.evaluate(stream, "follower");
      await owner.evaluate(stream, "owner");
      await watcher.evaluate(async () => store.attach((await store.createSession({ id: "watcher" })).id));
      has(await draftOf("follower"), { draft: "streaming" });
      assert.deepEqual(await reap(watcher), []);

      for (const [id, page] of Object.entries({ follower, owner })) {
        await tabs[worstFault](page);
        await until(`the ${id} is detached`, async () => (await reap(watcher)).includes(id));
        const { content, draft } = await draftOf(id);
        assert.match(content, /^Saved\.( More\.)*$/);
        assert.equal(draft, "interrupted");
      }
      const heard = await watcher.evaluate("heard");
      assert.deepEqual([...new Set(heard)], ["all", "follower", "owner", "watcher"]);
      assert.equal(heard.filter((one) => one === "all").length, 2);

      // With no tab left to see it go, the next to open the store finds out.
      await tabs[worstFault](watcher);
      const later = await tabs.open();
      await until("the last tab is detached", async () => (await reap(later)).includes("watcher"));
    });
  });
}
