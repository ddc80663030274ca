import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { bytesOf, follow, textOf } from "./call.ts";

const step = (body, more = true, status = 200) => ({ status, body: bytesOf(body), more });

function scripted(...steps) {
  return {
    steps,
    abandoned: false,
    next: async () => steps.shift(),
    abandon() {
      this.abandoned = true;
    },
  };
}

test("a stream's steps join up, empty ones included", async () => {
  const rest = scripted(step(""), step("b"), step("", false));
  assert.equal(await textOf(await follow(step("a"), rest)), "ab");
});

test("a stream does no work ahead of its reader, and cancelling it abandons the rest", async () => {
  const rest = scripted(step("b"), step("c", false));
  const reader = (await follow(step("a"), rest)).body.getReader();
  await reader.read();
  await settle();
  assert.equal(rest.steps.length, 2);
  await reader.cancel();
  assert.ok(rest.abandoned);
});

test("a stream that fails midway does not look complete", async () => {
  const rest = scripted(step('{"code":"corrupt","detail":"damaged"}', false, 503));
  const reader = (await follow(step("a"), rest)).body.getReader();
  await reader.read();
  await assert.rejects(reader.read(), { code: "corrupt" });
});
