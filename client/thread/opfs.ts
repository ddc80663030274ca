import initSqlite, { type SAHPoolUtil, type Sqlite3Static } from "@sqlite.org/sqlite-wasm";
import { isFull, unavailable } from "../../wasm/error.ts";
import type { Engine } from "../../wasm/wire.ts";
import { retryWhileBusy } from "../busy-files.ts";
import { plainFolder } from "../folders.ts";
import { SqliteEngine } from "./engine.ts";
import { gatheringWrites } from "./gather.ts";
import { openPlain } from "./handles.ts";
import { databasePath, isNameless } from "./pool-header.ts";

/** A store's files in the origin private file system, held by this worker alone. */
export interface Mounted {
  connect(): Engine;
  unmount(): void;
}

/** The database, its log, and the journal that its first transaction uses. */
const filesNeeded = 3;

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
  // The pool would empty a file without a name, which may be the database.
  const nameless = unavailable("a file of the store has no name");
  const refuseNameless = (file: FileSystemSyncAccessHandle) => {
    if (!isNameless(file)) return;
    file.close();
    throw nameless;
  };
  const open = () => openPool(sqlite, name);
  const pool = await gatheringWrites(open, refuseNameless).catch(async (error) => {
    if (error !== nameless) throw error;
    (await openPlain(name, { mend: true })).close();
    return gatheringWrites(open);
  });
  return {
    connect: () => new SqliteEngine(sqlite, databasePath, pool.vfsName, takeFull),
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
    directory: `chatkeep/${plainFolder(name)}`,
    initialCapacity: filesNeeded,
    // Without this the pool deletes the whole directory, history and all, when it fails to open.
    preserveOnInitFailure: true,
    forceReinitIfPreviouslyFailed: true,
  };
  const install = async () => {
    const pool = await sqlite.installOpfsSAHPoolVfs(options);
    await pool.reserveMinimumCapacity(filesNeeded); // the first open may have been cut short
    return pool;
  };
  return retryWhileBusy(name, () => withoutProbe(install));
}

/**
 * The pool first makes and removes a file in the root, to test the browser. That takes four round trips to
 * another process, and full storage has no space for it.
 */
async function withoutProbe<Result>(install: () => Promise<Result>): Promise<Result> {
  const { getDirectory } = navigator.storage;
  const root = Object.assign(await navigator.storage.getDirectory(), {
    getFileHandle: async () => ({ createSyncAccessHandle: async () => ({ close() {} }) }),
    removeEntry: async () => {},
  });
  navigator.storage.getDirectory = async () => root;
  try {
    return await install();
  } finally {
    navigator.storage.getDirectory = getDirectory; // this root would not outlive a loss of the handles
  }
}
