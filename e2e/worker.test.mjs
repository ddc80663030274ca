// What only the Worker has: a secret, an alarm, and storage that outlives the runtime.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Driver, has } from "./driver.mjs";
import { unless } from "./hosts/index.mjs";
import { until } from "./hosts/support.mjs";
import { launch } from "./hosts/workerd.mjs";

async function openWorker(t, options) {
  const host = await launch(options);
  t.after(host.stop);
  return new Driver(await host.open());
}

describe("the Worker", { skip: unless("workerd"), concurrency: true }, () => {
  test("without a secret it refuses every request, and says how to set one", async (t) => {
    const store = await openWorker(t, { plain: true, secrets: {} });
    for (const Authorization of ["", "Bearer ", "Bearer undefined", "Bearer guess"]) {
      for (const line of ["GET /api/sessions", "POST /api/sessions"]) {
        const { status, text } = await store.send(line, undefined, { Authorization });
        assert.ok([401, 503].includes(status), `${line} answered ${status}`);
        assert.match(JSON.parse(text).detail, /wrangler secret put CHATKEEP_TOKEN/);
      }
    }
  });

  test("as shipped, it keeps history when the runtime restarts", async (t) => {
    const store = await openWorker(t, { plain: true });
    await store.chat("s", ["u1", "a1"]);
    await store.ok("POST /api/sessions/s/rewind", { message_id: "a1" });
    await store.restart();
    assert.deepEqual(await store.states("s"), { u1: "live", a1: "rewound" });
  });

  test("its alarm runs maintenance with no request to prompt it", async (t) => {
    const store = await openWorker(t);
    // Alarms keep real time, so detach 19 seconds ago: the grace of 20 ends in one.
    await store.advance(-19);
    await store.chat("s", ["u1"]);
    await store.ok("POST /api/sessions/s/attach", { client: "tab" });
    await store.ok("POST /api/clients/tab/detach");
    await store.advance(19);
    await until("the alarm has run", store.instance.alarmsRun);
    await until("the session has ended", async () => (await store.session("s")).ended_at);
    has(await store.session("s"), { end_reason: "ws_orphan_reap", stored_count: 1 });
  });
});
