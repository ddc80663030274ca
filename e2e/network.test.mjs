// What `chatkeep serve` and the Worker both promise to the network: the same guards, and the same feed.
import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import { describe, test } from "node:test";
import { Driver, turns } from "./driver.mjs";
import { bundle, start } from "./hosts/deployed.mjs";
import { listen } from "./hosts/feed.mjs";
import { unless } from "./hosts/index.mjs";
import { built, overHttp, scratch, serve, TOKEN, until } from "./hosts/support.mjs";

const APP = "https://app.test";
const MIB = 1 << 20;
const folder = scratch();
let opened = 0;
let bundled;

const HOSTS = {
  async native(t, env) {
    const args = ["serve", "--db", join(folder, `${opened++}.db`), "--listen", "127.0.0.1:0", "--json"];
    const server = await serve(built("chatkeep"), args, { env, ready: /"url": ?"(.+?)"/ });
    t.after(() => server.stop());
    return { owner: new Driver(overHttp(() => server)), output: server.output };
  },
  async workerd(t, settings) {
    bundled ??= bundle();
    return start(t, await bundled, settings);
  },
};

function call({ instance }, line, headers, body) {
  const [method, path] = line.split(" ");
  return fetch(instance.url + path, {
    method,
    body,
    headers: { Authorization: `Bearer ${TOKEN}`, ...headers },
  });
}

/** Starts a POST whose body the test writes, or does not. */
function upload({ instance }, headers) {
  const options = { method: "POST", agent: false, headers: { Authorization: `Bearer ${TOKEN}`, ...headers } };
  const sending = request(`${instance.url}/api/sessions`, options);
  const status = once(sending, "response").then(([response]) => response.statusCode);
  sending.on("error", () => {}).flushHeaders();
  return { sending, status };
}

/** Starts a draft that is "streaming" until the client "tab" is detached, and gives a way to look. */
async function streamAsTab(store) {
  await store.chat("s", ["u1"]);
  const ops = [{ op: "set", path: "/content", value: "so far" }];
  await store.ok("PATCH /api/sessions/s/drafts/a1", { seq: 0, ops, client: "tab" });
  await store.ok("POST /api/sessions/s/attach", { client: "tab" });
  return async () => (await store.messages("s")).at(-1).draft;
}

for (const [name, launch] of Object.entries(HOSTS)) {
  const open = (t, settings) => launch(t, { CHATKEEP_TOKEN: TOKEN, ...settings });

  describe(`${name} on the network`, { skip: unless(name), timeout: 180_000 }, () => {
    test("by default only its own pages may call it", async (t) => {
      const { owner } = await open(t);
      for (const line of ["OPTIONS /api/sessions", "POST /api/sessions"]) {
        for (const Origin of [APP, "null"]) {
          const { status, headers } = await call(owner, line, { Origin });
          assert.deepEqual([status, headers.get("Access-Control-Allow-Origin")], [403, null]);
        }
      }
      assert.equal((await listen(owner, { origin: APP })).refusal, 403);
      assert.equal((await owner.ok("GET /api/sessions", undefined, { Origin: owner.instance.url })).total, 0);
    });

    test("a listed origin may call it, and read its refusals", async (t) => {
      const { owner } = await open(t, { CHATKEEP_ORIGINS: "https://App.test:443/, tauri://localhost" });
      for (const Origin of [APP, "tauri://localhost"]) {
        const preflight = await call(owner, "OPTIONS /api/sessions", { Origin, Authorization: "" });
        assert.equal(preflight.status, 204);
        assert.match(preflight.headers.get("Access-Control-Allow-Headers"), /Authorization.*Idempotency-Key/);
        assert.match(preflight.headers.get("Access-Control-Allow-Methods"), /PATCH/);
        const refused = await call(owner, "GET /api/sessions", { Origin, Authorization: "" });
        assert.equal(refused.status, 401);
        for (const { headers } of [preflight, refused, await call(owner, "GET /api/sessions", { Origin })]) {
          assert.equal(headers.get("Access-Control-Allow-Origin"), Origin);
          assert.equal(headers.get("Cache-Control"), "no-store");
        }
      }
      assert.equal((await call(owner, "GET /api/sessions", { Origin: `${APP}.other.test` })).status, 403);
      assert.equal(await (await listen(owner, { origin: APP })).close(), 1000);
    });

    test("past the rate limit it answers 429, and says for how long", async (t) => {
      const { owner } = await open(t, { CHATKEEP_RATE_LIMIT: "2" });
      for (let i = 0; i < 2; i++) await owner.ok("GET /api/sessions");
      const response = await call(owner, "POST /api/sessions", {}, "{}");
      assert.deepEqual([response.status, (await response.json()).code], [429, "rate_limited"]);
      const seconds = Number(response.headers.get("Retry-After"));
      assert.ok(seconds >= 1 && seconds <= 30, `Retry-After is ${seconds}`);
    });

    test("a body that declares too great a length is refused before it is sent", async (t) => {
      const { sending, status } = upload((await open(t)).owner, { "Content-Length": 25 * MIB + 1 });
      assert.equal(await status, 413);
      sending.destroy();
    });

    test("a body of unknown length is taken up to the limit, and refused there without waiting for its end", async (t) => {
      const { owner } = await open(t);
      const full = '{"id":"s"}'.padEnd(25 * MIB);
      const [fitting, endless] = [upload(owner), upload(owner)];
      fitting.sending.end(full);
      endless.sending.write(`${full} `);
      assert.deepEqual(await Promise.all([fitting.status, endless.status]), [200, 413]);
      endless.sending.destroy();
    });

    test("a stalled upload holds up no chat, and leaves its room when it hangs up", async (t) => {
      const { owner } = await open(t);
      for (let i = 0; i < 5; i++) {
        const { sending, status } = upload(owner, { "Content-Length": 25 * MIB });
        await new Promise((resolve) => sending.write("{", resolve));
        await owner.chat(`s${i}`, ["u1"]);
        sending.destroy();
        await assert.rejects(status);
      }
      await owner.ok("POST /api/sessions", "{}".padEnd(25 * MIB));
    });

    test("the feed names each changed session, and only to a holder of the token", async (t) => {
      const { owner, output } = await open(t);
      for (const token of ["wrong", `${TOKEN}x`]) assert.equal((await listen(owner, { token })).refusal, 401);
      const feeds = [await listen(owner), await listen(owner)];
      const { position } = await owner.ok("GET /api/changes");
      assert.equal(feeds[0].socket.protocol, "chatkeep");
      assert.deepEqual(feeds[0].messages, [{ position, sessions: [], all: true }]);
      await owner.chat("a", ["u1"]);
      await owner.ok("POST /api/import", { id: "imported", messages: turns("u1") });
      for (const { id } of (await owner.ok("GET /api/sessions")).sessions) {
        for (const feed of feeds) await feed.hears(id);
      }
      for (const feed of feeds) await feed.close();
      for (const secret of [TOKEN, Buffer.from(TOKEN).toString("base64url")]) {
        assert.ok(!output().includes(secret), "the token is in the log");
      }
    });

    test("a client is detached when its last socket closes", async (t) => {
      const { owner } = await open(t);
      const [old, renewed] = [
        await listen(owner, { query: "?client=tab" }),
        await listen(owner, { query: "?client=tab" }),
      ];
      const draft = await streamAsTab(owner);
      await old.close();
      assert.equal(await draft(), "streaming");
      renewed.socket.send("hello");
      assert.equal(await renewed.closed(), 1008);
      await until("the draft is interrupted", async () => (await draft()) === "interrupted");
      assert.deepEqual(await owner.ok("POST /api/clients/tab/detach"), { detached: 0 });
    });

    test("closing the store closes its feeds", async (t) => {
      const { owner } = await open(t);
      const feed = await listen(owner, { query: "?client=tab" });
      await owner.ok("DELETE /api/store", { confirm: true });
      assert.equal(await feed.closed(), 4410);
      assert.equal(await (await listen(owner)).closed(), 4410);
      await owner.ok("POST /api/store");
      const again = await listen(owner);
      await owner.chat("s", ["u1"]);
      await again.hears("s");
      await again.close();
    });

    test("a store has at most 100 feeds", async (t) => {
      const { owner } = await open(t);
      const feeds = await Promise.all(Array.from({ length: 101 }, () => listen(owner)));
      assert.deepEqual(
        feeds.flatMap((feed) => feed.refusal ?? []),
        [429],
      );
      await Promise.all(feeds.map((feed) => feed.close()));
    });
  });
}
