import { SqliteEngine } from "./engine.ts";
import { load, type Mounted } from "./opfs.ts";

/**
 * Keeps the files in the SQLite build's own file system, which is this worker's memory. Unlike a
 * ":memory:" database, they outlast the connection, which is closed when the module is replaced.
 */
export async function mountInMemory(module: WebAssembly.Module): Promise<Mounted> {
  const sqlite = await load(module, console.error);
  return { connect: () => new SqliteEngine(sqlite, "/chatkeep.db", "unix-none", () => false), unmount() {} };
}
