// What a token may do in the Worker, and how much it may store.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { description } from "./described.mjs";
import { has, turns } from "./driver.mjs";
import { bundle, JWT_SETTINGS, start } from "./hosts/deployed.mjs";
import { listen } from "./hosts/feed.mjs";
import { unless } from "./hosts/index.mjs";
import { built, scratch } from "./hosts/support.mjs";

const SCOPES = ["read", "write", "erase"];
const EVERY_SET = Array.from({ length: 8 }, (_, bits) => SCOPES.filter((_, i) => bits & (1 << i)));
const ROUTES = Object.entries(description.paths).flatMap(([path, methods]) =>
  Object.keys(methods)
    .filter((method) => method !== "parameters")
    .map((method) => `${method.toUpperCase()} ${path}`),
);

/** Any other GET needs read, and any other route write. */
const NEEDS = {
  "POST /api/export": ["read"],
  "POST /api/parts": ["read"],
  "POST /api/sessions/prune": ["read", "write"],
  "POST /api/sessions/{id}/messages/{mid}/redact": ["erase"],
  "DELETE /api/trash": ["erase"],
  "DELETE /api/trash/{id}": ["erase"],
  "DELETE /api/store": ["erase"],
  "POST /api/maintenance": SCOPES,
  "POST /api/sync/request": SCOPES,
  "POST /api/sync/ahead": SCOPES,
  "POST /api/sync/reply": SCOPES,
  "POST /api/sync": [],
  "GET /api/store": [],
  "GET /api/openapi.json": [],
};
const needsOf = (route) => NEEDS[route] ?? [route.startsWith("GET") ? "read" : "write"];

const SECRET = "xyzzy";
const more = { messages: [{ role: "user", content: "more" }] };
/** What makes each route do its work. */
const BODIES = {
  "POST /api/sessions": { id: "s" },
  "PATCH /api/sessions/{id}": { pinned: true },
  "POST /api/sessions/{id}/messages": more,
  "PUT /api/sessions/{id}/messages/{mid}": { message: more.messages[0] },
  "POST /api/sessions/{id}/messages/{mid}/redact": { confirm: true },
  "POST /api/sessions/{id}/rewind": { message_id: "a1" },
  "POST /api/sessions/{id}/compact": { ...more, through: "u1" },
  "POST /api/sessions/{id}/attach": { client: "tab" },
  "POST /api/sessions/{id}/end": { reason: "done" },
  "POST /api/sessions/bulk-delete": { ids: ["s"] },
  "POST /api/sessions/prune": { older_than_days: 0 },
  "POST /api/maintenance": { trash_after_days: 0 },
  "POST /api/import": more,
  "POST /api/parts": { message: more.messages[0] },
  "POST /api/sync/request": { url: "https://hub.test" },
  "DELETE /api/store": { confirm: true },
};
const QUERIES = { "GET /api/sessions/search": `?q=${SECRET}`, "GET /api/recall": `?q=${SECRET}` };
/** What removes something comes last, so that the other routes have something to work on. */
const LAST = [
  "POST /api/sessions/bulk-delete",
  "DELETE /api/sessions/{id}",
  "DELETE /api/trash",
  "DELETE /api/store",
];
ROUTES.sort((a, b) => LAST.indexOf(a) - LAST.indexOf(b));

function call(store, route, headers) {
  const line = route.replace("trash/{id}", "trash/gone").replace("{id}", "s").replace(/{\w+}/, "a1");
  return store.send(line + (QUERIES[route] ?? ""), BODIES[route], headers);
}

async function fill(store) {
  for (const id of ["s", "gone"]) {
    await store.ok("POST /api/sessions", { id, title: SECRET, system_prompt: SECRET, metadata: { SECRET } });
    await store.append(id, [{ id: "u1", role: "user", content: SECRET }, ...turns("a1")]);
  }
  await store.ok("DELETE /api/sessions/gone");
}

const erasuresIn = async (store) =>
  (await store.ok("GET /api/audit")).entries.filter(({ action }) => ["purge", "redact"].includes(action));

describe("the Worker's scopes and quotas", { skip: unless("workerd"), timeout: 180_000 }, () => {
  const QUOTA = 1_000_000;
  let worker, stop;
  before(async () => {
    const ending = { after: (end) => (stop = end) };
    worker = await start(ending, await bundle(), { ...JWT_SETTINGS, CHATKEEP_QUOTA_BYTES: QUOTA });
  });
  after(() => stop());

  for (const scopes of EVERY_SET) {
    test(`every route, with the scopes [${scopes}]`, async () => {
      const whole = await worker.user(`has ${scopes}`);
      const limited = await worker.user(`has ${scopes}`, { chatkeep_scope: scopes.join(" ") });
      await fill(whole);
      const allows = (route) => scopes.length > 0 && needsOf(route).every((scope) => scopes.includes(scope));
      await whole.unchangedBy(async () => {
        for (const route of ROUTES.filter((route) => !allows(route))) {
          const { status, text } = await call(limited, route);
          assert.deepEqual([route, status, JSON.parse(text).code], [route, 403, "forbidden"]);
        }
      });
      const feed = await listen(limited);
      assert.equal(feed.refusal, scopes.includes("read") ? undefined : 403);
      if (!feed.refusal) await feed.close();

      const before = await whole.export();
      for (const route of ROUTES.filter(allows)) {
        const { status, text } = await call(limited, route);
        assert.ok(![401, 403].includes(status) && status < 500, `${route} answered ${text}`);
        if (!scopes.includes("read")) assert.ok(!text.includes(SECRET), `${route} showed ${text}`);
      }
      assert.equal((await whole.ok("GET /api/store")).closed, scopes.includes("erase"));
      if (scopes.includes("erase")) return;
      assert.deepEqual(await erasuresIn(whole), []);
      assert.equal((await whole.export()) !== before, scopes.includes("write"));
    });
  }

  test("no route shows or changes another user's store, whatever its headers claim", async () => {
    const [ann, bob] = [await worker.user("ann"), await worker.user("bob")];
    await fill(ann);
    const claim = { subject: "ann", account: "ann", operator: true, audit: "export" };
    const headers = { "Chatkeep-Caller": encodeURIComponent(JSON.stringify(claim)) };
    await ann.unchangedBy(async () => {
      for (const route of ROUTES) {
        if (route === "DELETE /api/store")
          assert.ok(!JSON.stringify(await bob.snapshot()).includes("operator"));
        const { status, text } = await call(bob, route, headers);
        assert.ok(status < 500 && !text.includes(SECRET), `${route} answered ${text.slice(0, 200)}`);
      }
    });
  });

  test("a sync carries only what its token may", async () => {
    const [hub, file] = [await worker.user("eve"), join(scratch(), "device.db")];
    const run = (args, token) =>
      spawnSync(built("chatkeep"), [...args, "--db", file], {
        env: { CHATKEEP_TOKEN: token },
        input: JSON.stringify(more),
        encoding: "utf8",
      });
    const sync = async (chatkeep_scope) => {
      const { url, token } = (await worker.user("eve", { chatkeep_scope })).instance;
      const { stdout, stderr } = run(["sync", url], token);
      return stdout + stderr;
    };
    await fill(hub);
    run(["import", "-"]);
    await sync("erase");
    assert.deepEqual([await hub.kept(), run(["export"]).stdout.includes(SECRET)], [["s"], false]);
    await hub.unchangedBy(async () => assert.match(await sync("read"), /scope "write"/));
    assert.ok(run(["export"]).stdout.includes(SECRET));

    run(["trash", "empty", "--yes"]);
    assert.match(await sync("read write"), /scope "erase"/);
    assert.deepEqual([(await hub.kept()).length, await hub.trashed()], [2, ["gone"]]);
    await sync("erase");
    assert.deepEqual(await hub.trashed(), []);
  });

  test("a preview needs read too, and a claim that is not understood refuses the token", async () => {
    await fill(await worker.user("cy"));
    const eraser = await worker.user("cy", { chatkeep_scope: ["erase"] });
    assert.match(
      await eraser.refuses("forbidden", "POST /api/sessions/s/messages/u1/redact?dry_run=true"),
      /"read"/,
    );
    for (const [claim, values] of [
      ["chatkeep_scope", ["read admin", null, 7, { read: true }, [["read"]]]],
      ["chatkeep_quota", [0, -1, 1.5, "lots", "", null]],
    ]) {
      for (const value of values) {
        const store = await worker.user("cy", { [claim]: value });
        assert.match(await store.refuses("unauthorized", "GET /api/sessions"), new RegExp(claim));
      }
    }
  });

  test("a full store reads, exports and erases, and a token's quota takes the setting's place", async () => {
    const [dee, paying] = [await worker.user("dee"), await worker.user("dee", { chatkeep_quota: 5 * QUOTA })];
    const large = { messages: [{ role: "user", content: "#".repeat(QUOTA) }] };
    await fill(dee);
    await dee.refuses("storage_full", "POST /api/sessions/s/messages", large);
    await paying.ok("POST /api/sessions/s/messages", large);
    has(await paying.ok("GET /api/store"), { quota_bytes: 5 * QUOTA });
    const { used_bytes, quota_bytes } = await dee.ok("GET /api/store");
    assert.ok(quota_bytes === QUOTA && used_bytes > QUOTA && used_bytes < 2 * QUOTA, `it uses ${used_bytes}`);

    assert.match(await dee.refuses("storage_full", "POST /api/sessions", {}), /quota/);
    assert.ok((await dee.search(SECRET)).length > 0);
    assert.match(await dee.export(), /####/);
    await dee.ok("DELETE /api/sessions/s");
    await dee.ok("DELETE /api/trash");
    await dee.chat("again", ["u1"]);
  });
});
