import assert from "node:assert/strict";
import { test } from "node:test";
import { withinLimit } from "./body.ts";

/** A request whose body is this many mebibytes, and a count of those that have been read. */
function upload(mebibytes, headers) {
  const read = { mebibytes: 0 };
  const pull = (controller) => {
    controller.enqueue(new Uint8Array(1 << 20));
    if (++read.mebibytes === mebibytes) controller.close();
  };
  const body = new ReadableStream({ pull }, { highWaterMark: 0 });
  return [new Request("http://worker/api/import", { method: "POST", body, headers, duplex: "half" }), read];
}

test("a body that declares too great a length is refused unread", async () => {
  const [request, read] = upload(26, { "Content-Length": 26 << 20 });
  await assert.rejects(withinLimit(request), { code: "too_large" });
  assert.equal(read.mebibytes, 0);
});

test("a body of unknown length is read only as far as the limit", async () => {
  const [endless, read] = upload(Number.POSITIVE_INFINITY);
  await assert.rejects(withinLimit(endless), { code: "too_large" });
  assert.equal(read.mebibytes, 26);

  const [largest] = upload(25);
  assert.equal((await (await withinLimit(largest)).arrayBuffer()).byteLength, 25 << 20);
});
