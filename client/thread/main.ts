// The dedicated worker of a plain store: chatkeep-worker.js.

import { LocalStore, Runtime } from "../../wasm/store.ts";
import { formatsModule } from "./formats.ts";
import { mountInMemory } from "./memory.ts";
import { mount } from "./opfs.ts";
import { work } from "./work.ts";

const maxModuleBytes = 256 << 20;

/** The runtime of the store that is being mounted. */
let prepared: Runtime | undefined;

work({
  prepare(module) {
    prepared = new Runtime(module, maxModuleBytes);
    prepared.start();
  },
  formats: async () => new Runtime(await formatsModule(), maxModuleBytes),
  async mount({ names, sqlite }) {
    const { connect, unmount } = await (names ? mount(names.store, sqlite) : mountInMemory(sqlite));
    const store = (module: WebAssembly.Module) => {
      const runtime = prepared ?? new Runtime(module, maxModuleBytes);
      prepared = undefined; // so that its memory can go when the store moves to another module
      return new LocalStore(runtime, connect);
    };
    return { store, unmount };
  },
});
