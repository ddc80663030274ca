// The feed and the draft writer, against the real command, on a network that drops things.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import { after, before, describe, test } from "node:test";
import { connect } from "chatkeep";
import { unless } from "../e2e/hosts/index.mjs";
import { launch } from "../e2e/hosts/native.mjs";
import { until } from "../e2e/hosts/support.mjs";

describe("over a poor network", { skip: unless("native") }, () => {
  let server;
  let direct;
  before(async () => {
    server = await (await launch({ plain: true })).open();
    direct = connect(server.url, { token: server.token });
  });
  after(() => server.close());

  const draftIn = async (id) => (await direct.listMessages(id)).messages.at(-1);

  /** A client whose patches are recorded, and fail as `fate(n)` says: "unsent", "unanswered" or not at all. */
  function patching(fate = () => {}) {
    const patches = [];
    async function flaky(url, init) {
      const outcome = init.method === "PATCH" && fate(patches.push(JSON.parse(init.body)));
      if (outcome === "unsent") throw new TypeError("fetch failed");
      const response = await fetch(url, init);
      if (outcome === "unanswered") throw new TypeError("fetch failed");
      return response;
    }
    return { patches, store: connect(server.url, { token: server.token, fetch: flaky, retries: 0 }) };
  }

  test("a subscriber reconnects with a fresh token, is told of the gap, and stays attached", async (t) => {
    const sockets = new Set();
    let down = false;
    const relay = createServer((near) => {
      if (down) return near.destroy();
      const far = createConnection(new URL(server.url).port, "127.0.0.1");
      for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
      near.pipe(far).pipe(near);
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    const cut = () => {
      for (const socket of sockets) socket.destroy();
    };
    let asked = 0;
    const store = connect(`http://127.0.0.1:${relay.address().port}`, {
      token: () => ++asked && server.token,
    });
    t.after(() => store.close().then(() => cut(relay.close())));
    const heard = [];
    store.subscribe(({ all, sessions }) => heard.push(all ? "all" : sessions.join()));
    await until("the feed is open", () => heard.length > 0);
    await store.attach((await store.createSession({ id: "open" })).id);
    const reaped = async () => (await direct.maintain({ reap_after_seconds: 0 })).reaped.includes("open");
    assert.equal(await reaped(), false);

    const askedBefore = asked;
    down = true;
    cut();
    await until("the client is detached", reaped);
    await until("it has tried twice", () => asked >= askedBefore + 2);
    heard.length = 0;
    down = false;
    await until("it is attached again", async () => (await direct.getSession("open")).ended_at === null);
    await direct.createSession({ id: "later" });
    await until("it hears again", () => heard.includes("later"));
    assert.equal(heard[0], "all");
    await store.close();
    await until("closing detaches it", reaped);
  });

  test("the draft writer gathers pieces into one patch, and close saves the last", async () => {
    const { store, patches } = patching();
    const draft = store.draft((await store.createSession({ id: "gathered" })).id, { interval: 3_600_000 });
    const call = { arguments: "" };
    for (let i = 0; i < 1000; i++) draft.append("x");
    draft.set("/tool_calls/0", call);
    call.arguments = "changed by the app afterwards";
    await until("it is saved unasked", () => draftIn("gathered"));
    draft.append("{}", "/tool_calls/0/arguments");
    await store.close();
    assert.deepEqual(
      patches.map(({ seq, ops }) => [seq, ops.length]),
      [
        [1, 2],
        [2, 1],
      ],
    );
    const { content, tool_calls } = await draftIn("gathered");
    assert.deepEqual([content, tool_calls], ["x".repeat(1000), [{ arguments: "{}" }]]);
  });

  test("patches that are lost on the way there or back leave the text whole", async () => {
    const { store, patches } = patching((n) => ["unsent", "unanswered", undefined, undefined][n % 4]);
    const draft = store.draft((await store.createSession({ id: "lossy" })).id);
    const pieces = Array.from({ length: 30 }, (_, i) => `${i} `);
    let failures = 0;
    for (const piece of pieces) {
      draft.append(piece);
      await draft.flush().catch(() => failures++);
    }
    await until("it is sealed", () => draft.seal().catch(() => false));
    const { content, revision, draft: state } = await draftIn("lossy");
    assert.deepEqual([content, revision, state ?? null], [pieces.join(""), 1, null]);
    assert.ok(failures > 5 && patches.length > pieces.length);
    assert.throws(() => draft.append("late"), /has been sealed/);
  });

  test("a refusal comes out of flush and seal, and an empty reply can be sealed", async () => {
    const orphan = direct.draft("missing");
    orphan.append("text");
    await assert.rejects(orphan.flush(), { code: "not_found" });
    await assert.rejects(orphan.seal(), { code: "not_found" });

    await direct
      .draft((await direct.createSession({ id: "brief" })).id)
      .seal({ role: "assistant", content: "Done." });
    assert.equal((await draftIn("brief")).content, "Done.");
  });
});
