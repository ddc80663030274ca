// The library's `open()` in this process, one file for each store.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setEnvironmentData } from "node:worker_threads";
import { built, readReply, scratch } from "./support.mjs";

const movableClock = `{
  const [now, offset] = [Date.now, (await import("node:worker_threads")).getEnvironmentData("clock")];
  Date.now = () => now() + Math.round(1000 * offset[0]);
}`;

/** Copies the entry, and gives its thread a clock that follows `offset`. */
function withClock(folder, offset) {
  const thread = join(folder, "lib/node-thread.js");
  cpSync(built("lib"), join(folder, "lib"), { recursive: true });
  symlinkSync(built("site"), join(folder, "site"));
  writeFileSync(join(folder, "package.json"), '{"type": "module"}');
  writeFileSync(thread, movableClock + readFileSync(thread));
  setEnvironmentData("clock", offset);
  return join(folder, "lib/node.js");
}

export async function launch({ plain = false } = {}) {
  const folder = scratch();
  const offset = new Float64Array(new SharedArrayBuffer(8));
  const library = await import(plain ? "chatkeep" : withClock(folder, offset));
  let opened = 0;

  async function open() {
    const file = join(folder, `${opened++}.db`);
    offset[0] = 0;
    let store = await library.open(file);
    return {
      file,
      send: async (path, init) => readReply(await store.fetch(path, init)),
      run: async (fn, argument) => fn(store, argument),
      setClock: (seconds) => void offset.set([seconds]),
      async restart() {
        await store.close();
        store = await library.open(file);
      },
      close: () => store.close(),
    };
  }

  return { open, stop() {} };
}
