// The dedicated worker of an encrypted store: chatkeep-sealed.js.

import { SealedStore } from "../../wasm/sealed.ts";
import { run } from "./errands.ts";
import { openEdition } from "./handles.ts";
import { work } from "./work.ts";

work({
  run,
  async mount({ names, pass }) {
    if (!names || !pass) throw new Error("an encrypted store needs a name and a key");
    const files = await openEdition(names.store, pass.edition);
    return {
      store: (module) => new SealedStore(module, { files, key: pass.key }),
      unmount: () => files.close(),
    };
  },
});
