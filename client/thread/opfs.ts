import initSqlite, { type SAHPoolUtil, type Sqlite3Static } from "@sqlite.org/sqlite-wasm";
import { ChatkeepError, messageOf, unavailable } from "../../wasm/error.ts";
import type { Engine } from "../../wasm/wire.ts";
import { SqliteEngine } from "./engine.ts";

/** A store's files in the origin private file system, held by this worker alone. */
export interface Mounted {
  connect(): Engine;
  unmount(): void;
}

/** The database, its log, and the journal that its first transaction uses. */
const filesNeeded = 3;
/** A page that has just gone may hold the files for a while after its lock. */
const busyWaitMs = 10_000;
const retryMs = 25;

export async function mount(name: string, module: WebAssembly.Module): Promise<Mounted> {
  // The pool reports a full quota as a plain I/O error, and tells the cause only to its log.
  let cause: unknown;
  const sqlite = await load(module, (...logged) => {
    cause = logged.at(-1);
  });
  const takeFull = () => {
    const full = isFull(cause);
    cause = undefined;
    return full;
  };
  const pool = await openPool(sqlite, name);
  return {
    connect: () => new SqliteEngine(sqlite, "/chatkeep.db", pool.vfsName, takeFull),
    unmount: () => void pool.pauseVfs(),
  };
}

export function load(
  module: WebAssembly.Module,
  error: (...logged: unknown[]) => void,
): Promise<Sqlite3Static> {
  // The package reads its settings from this global, and its types omit Emscripten's hook.
  const disable = { vfs: { kvvfs: true, opfs: true, "opfs-vfs": true, "opfs-wl": true } };
  Object.assign(globalThis, { sqlite3ApiConfig: { disable, error } });
  const init: (hooks: object) => Promise<Sqlite3Static> = initSqlite;
  return init({
    instantiateWasm(imports: WebAssembly.Imports, ready: (instance: WebAssembly.Instance) => void) {
      ready(new WebAssembly.Instance(module, imports));
    },
  });
}

async function openPool(sqlite: Sqlite3Static, name: string): Promise<SAHPoolUtil> {
  const options = {
    directory: `chatkeep/${name}.store`,
    initialCapacity: filesNeeded,
    // Without this the pool deletes the whole directory, history and all, when it fails to open.
    preserveOnInitFailure: true,
    forceReinitIfPreviouslyFailed: true,
  };
  for (let deadline = performance.now() + busyWaitMs, probing = true; ; ) {
    try {
      const pool = await sqlite.installOpfsSAHPoolVfs(options);
      await pool.reserveMinimumCapacity(filesNeeded); // the first open may have been cut short
      return pool;
    } catch (error) {
      if (isFull(error) && probing) {
        probing = false;
        await skipProbe();
        continue;
      }
      if (isFull(error)) {
        throw new ChatkeepError(507, "storage_full", "this site's storage is full; free some disk space");
      }
      const busy = error instanceof DOMException && error.name === "NoModificationAllowedError";
      if (!busy || performance.now() > deadline) {
        const advice = busy
          ? "another page still has them open"
          : "a private window may have no OPFS, where { memory: true } gives a store that ends with the page";
        throw unavailable(`cannot open the files of the store "${name}"; ${advice} (${messageOf(error)})`);
      }
      await new Promise((resolve) => setTimeout(resolve, retryMs));
    }
  }
}

/** The pool first makes and removes a file in the root, to test the browser. A full quota has no room for that. */
async function skipProbe(): Promise<void> {
  const root = Object.assign(await navigator.storage.getDirectory(), {
    getFileHandle: async () => ({ createSyncAccessHandle: async () => ({ close() {} }) }),
    removeEntry: async () => {},
  });
  navigator.storage.getDirectory = async () => root;
}

/** A write past the quota throws, or returns a wrong count, which the pool turns into the second error. */
function isFull(error: unknown): boolean {
  return (
    error instanceof Error &&
    (error.name === "QuotaExceededError" || error.message === "Unknown write() failure.")
  );
}
