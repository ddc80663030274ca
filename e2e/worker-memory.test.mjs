// Every request that the Worker allows fits the isolate or is refused, and the other users notice nothing.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { before, describe, test } from "node:test";
import { connect } from "chatkeep";
import { has } from "./driver.mjs";
import { bundle, start } from "./hosts/deployed.mjs";
import { unless } from "./hosts/index.mjs";
import { chatGPTConversation, zip } from "./import-files.mjs";

const MIB = 1 << 20;
const times = (n, make) => Array.from({ length: n }, (_, i) => make(i));
const repeated = (json, n) => Array(n).fill(json).join(",");
const clientOf = ({ instance }) => connect(instance.url, { token: instance.token, retries: 0 });

/** A ChatGPT export of one conversation with 10,000 messages. */
function conversation(megabytes) {
  const text = (i) =>
    `turn ${i} `.padEnd(megabytes * 100 - 310, "the quick brown fox jumps over a lazy dog ");
  return JSON.stringify([chatGPTConversation("long", times(10_000, text))]);
}

describe("the Worker's memory", { skip: unless("workerd"), timeout: 300_000 }, () => {
  let bundled;
  before(async () => {
    bundled = await bundle({ probe: true });
  });

  test("large and dense imports fit or are refused, beside 50 users who notice nothing", async (t) => {
    const worker = await start(t, bundled);
    const others = await Promise.all(
      times(50, async (i) => {
        const store = clientOf(await worker.user(`user${i}`));
        await store.createSession({ id: "s" });
        return { store, draft: store.draft("s", { id: "reply" }) };
      }),
    );
    let rounds = 0;
    /** Each of the others adds to a reply meanwhile. */
    const beside = async (work) => {
      rounds++;
      for (const { draft } of others) draft.append("more ");
      return (await Promise.all([work, ...others.map(({ draft }) => draft.flush())]))[0];
    };
    const ann = await worker.user("ann");
    const peaks = [];
    const measured = async (name, work) => {
      const result = await beside(work);
      peaks.push(`${name} ${((await ann.ok("GET /api/probe")).peakModuleBytes / MIB).toFixed(0)} MiB`);
      return result;
    };
    const refused = (body, line = "POST /api/import") => ann.refuses("too_large", line, body);

    const zipped = await buffer(zip([["conversations.json", [conversation(40)]]]));
    assert.match(await measured("a zip of 40 MB", refused(zipped)), /chatkeep import --url/);
    const file = conversation(23);
    assert.equal(Math.round(file.length / 1e6), 23);
    has(await measured("23 MB", ann.ok("POST /api/import", file)), { imported: 1, messages: 10_000 });
    const dense = `{"messages":[${repeated('{"role":"user","content":"a"}', 150_000)}]}`;
    await measured("tiny messages", refused(dense));
    await beside(refused(dense, "POST /api/sessions/long/messages"));
    await beside(refused(`{"messages":[{"role":"user","content":[${repeated("0", 3e6)}]}]}`));
    assert.equal((await measured("its export", ann.export())).split("\n").length, 10_004);

    t.diagnostic(`the module's peak after: ${peaks.join(", ")}`);
    const { peakModuleBytes, instances } = await ann.ok("GET /api/probe");
    assert.ok(
      peakModuleBytes < 64 * MIB && instances === 1,
      `${peakModuleBytes} bytes, ${instances} instances`,
    );
    for (const { store, draft } of others) {
      await draft.seal();
      has((await store.listMessages("s")).messages[0], { content: "more ".repeat(rounds) });
    }
  });

  test("a call that no estimate foresees stops at the ceiling, and changes nothing", async (t) => {
    const worker = await start(t, bundled);
    const [ann, bob] = [await worker.user("ann"), await worker.user("bob")];
    for (const store of [ann, bob]) await store.chat("s", ["u1"]);
    const parts = `{"messages":[{"role":"user","content":[${repeated('{"type":"text","text":"a"}', 300_000)}]}]}`;
    assert.match(await ann.refuses("too_large", "POST /api/sessions/s/messages", parts), /too many values/);
    assert.match(await ann.refuses("too_large", "POST /api/import", parts), /more memory/);
    assert.ok((await ann.ok("GET /api/probe")).peakModuleBytes <= 80 * MIB);
    for (const store of [ann, bob]) {
      assert.deepEqual([await store.kept(), await store.live("s")], [["s"], ["u1"]]);
    }
  });

  test("the largest message can be found, backed up and redacted, whatever its script", async (t) => {
    const { owner } = await start(t, bundled);
    const content = 'aardvark\n"日本語の文章です" '.repeat((20 * MIB) / 40);
    await owner.chat("s");
    await owner.append("s", [{ id: "big", role: "tool", content }]);
    assert.equal((await owner.search("aardvark")).length, 1);
    assert.ok((await owner.export()).length > content.length);
    await owner.ok("POST /api/sessions/s/messages/big/redact", { confirm: true });
    assert.deepEqual(await owner.search("aardvark"), []);
  });

  test("the largest message is indexed even if no two of its words are alike", async (t) => {
    const { owner } = await start(t, bundled);
    const words = times(2_900_000, (i) => (36 ** 5 + i * 401).toString(36));
    await owner.chat("s");
    await owner.append("s", [{ role: "tool", content: words.join(" ") }]);
    assert.equal((await owner.search(`${words[0]} ${words.at(-1)}`)).length, 1);
    assert.equal((await owner.ok("GET /api/probe")).instances, 1);
  });

  test("a backup of seven photos goes out in pages and comes back in parts", async (t) => {
    const worker = await start(t, bundled);
    const [ann, bob] = [clientOf(await worker.user("ann")), clientOf(await worker.user("bob"))];
    for (let i = 0; i < 7; i++) {
      const { id } = await ann.createSession({ id: i < 5 ? "album" : `photo${i}` });
      const url = `data:image/jpeg;base64,${randomBytes(3e6).toString("base64")}`;
      await ann.append(id, [{ role: "user", content: [{ type: "image_url", image_url: { url } }] }]);
    }
    const backup = await new Response(await ann.export()).blob();
    assert.ok(backup.size > 25 * MIB);
    has(await bob.import(backup), { imported: 3, messages: 7, skipped: [] });
    assert.ok((await new Response(await bob.export()).text()) === (await backup.text()), "the copies differ");
    await bob.updateSession("album", { title: "Bad" });
    const { changes } = await bob.import(await ann.export(), { rollback: true });
    assert.deepEqual(changes, [{ id: "album", reverted: ["title"], rewound: 0 }]);
  });
});
