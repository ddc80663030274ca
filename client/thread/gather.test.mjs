import assert from "node:assert/strict";
import { test } from "node:test";
import { gatheringWrites } from "./gather.ts";

/** A file in memory, which takes no byte past `capacity`. */
class File {
  bytes = new Uint8Array(0);
  capacity = Infinity;
  writes = 0;

  write(view, { at }) {
    this.writes++;
    const fits = view.subarray(0, Math.max(0, this.capacity - at));
    this.truncate(Math.max(this.bytes.length, at + fits.length));
    this.bytes.set(fits, at);
    return fits.length;
  }
  read(into, { at }) {
    const part = this.bytes.subarray(at, at + into.length);
    into.set(part);
    return part.length;
  }
  truncate(size) {
    this.bytes = new Uint8Array(this.bytes.buffer.transfer(size));
  }
  getSize = () => this.bytes.length;
  flush() {}
}

function gathering(file) {
  globalThis.FileSystemFileHandle = class {
    createSyncAccessHandle() {
      return file;
    }
  };
  return gatheringWrites(() => new FileSystemFileHandle().createSyncAccessHandle());
}

test("a file that gathers its writes holds what a plain one would after each flush", async () => {
  let state = 1;
  const below = (n) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * n);
  };
  const [plain, inner] = [new File(), new File()];
  const gathered = await gathering(inner);
  for (let step = 0, end = 0; step < 3000; step++) {
    const at = below(6) === 0 ? below(plain.getSize() + 1) : end;
    const what = below(40);
    if (what === 0) {
      gathered.flush();
      assert.ok(Buffer.from(inner.bytes).equals(plain.bytes), `step ${step}`);
    } else if (what === 1) {
      end = below(plain.getSize() + 1);
      for (const file of [plain, gathered]) file.truncate(end);
    } else if (what < 6) {
      const from = Math.max(0, at - below(100));
      const into = [plain, gathered].map(() => new Uint8Array(Math.min(50, plain.getSize() - from)));
      const counts = [plain, gathered].map((file, i) => file.read(into[i], { at: from }));
      assert.deepEqual([counts[1], into[1]], [counts[0], into[0]], `step ${step}`);
    } else {
      const bytes = new Uint8Array([24, 4096, 65536][below(3)]).fill(1 + below(255));
      for (const file of [plain, gathered]) end = at + file.write(bytes, { at });
    }
    assert.equal(gathered.getSize(), plain.getSize(), `step ${step}`);
  }
  assert.ok(inner.writes < plain.writes / 2);
});

test("a run longer than the buffer arrives whole, and a write that comes up short fails the flush", async () => {
  const inner = new File();
  const gathered = await gathering(inner);
  for (let page = 0; page < 300; page++) gathered.write(new Uint8Array(4096).fill(page), { at: 4096 * page });
  gathered.flush();
  assert.ok(inner.bytes.length === 300 * 4096 && inner.bytes.every((byte, i) => byte === (i >> 12) % 256));

  inner.capacity = inner.bytes.length + 10;
  gathered.write(new Uint8Array(4096), { at: inner.bytes.length });
  assert.throws(() => gathered.read(new Uint8Array(1), { at: inner.capacity }), {
    name: "QuotaExceededError",
  });
  assert.throws(() => gathered.flush(), { name: "QuotaExceededError" });
  gathered.flush();
});

test("a log's frames go in one write, whether a page comes before its header or after", async () => {
  for (const pageFirst of [true, false]) {
    const [plain, inner] = [new File(), new File()];
    const gathered = await gathering(inner);
    for (let frame = 0, at = 32; frame < 100; frame++, at += 24 + 4096) {
      const pieces = [
        [new Uint8Array(24).fill(frame + 1), { at }],
        [new Uint8Array(4096).fill(frame + 101), { at: at + 24 }],
      ];
      if (pageFirst) pieces.reverse();
      for (const file of [plain, gathered]) for (const piece of pieces) file.write(...piece);
    }
    gathered.flush();
    assert.ok(Buffer.from(inner.bytes).equals(plain.bytes));
    assert.equal(inner.writes, 1);
  }
});

test("bytes between two writes that are held keep what the file had", async () => {
  const inner = new File();
  inner.write(new Uint8Array(100).fill(7), { at: 0 });
  const gathered = await gathering(inner);
  for (const at of [30, 64]) gathered.write(new Uint8Array(10).fill(1), { at });
  gathered.flush();
  const written = (i) => (i >= 30 && i < 40) || (i >= 64 && i < 74);
  assert.ok(inner.bytes.every((byte, i) => byte === (written(i) ? 1 : 7)));
});
