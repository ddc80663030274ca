// The lock files beside a database. store/sqlite/native/lock.go is the other half, and explains them.

import { once } from "node:events";
import * as fs from "node:fs";
import { connect, createServer } from "node:net";
import { basename, dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { messageOf, unavailable } from "../../wasm/error.ts";
import { identity } from "./disk.ts";

const lockFileName = /^\.(.+)\.(\w{8})\.(node|native)-lock$/s;
/** The longest path of a socket that every system takes. */
const maxAddressBytes = 103;

export interface LockFile {
  path: string;
  id: string;
  /** A regular file is that of a process that shares the database. Only release 0.1.0 makes a pipe. */
  type: "regular" | "socket" | "pipe";
}

/** Gives the lock files of the database at a real, absolute path, live or dead. */
export function lockFilesOf(database: string): LockFile[] {
  const folder = dirname(database);
  if (!fs.existsSync(folder)) return [];
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const [, name, id, kind] = lockFileName.exec(entry.name) ?? [];
    // The file system knows which spellings of a name are one file.
    if (!name || identity(join(folder, name)) !== identity(database)) return [];
    const type = kind === "node" ? "socket" : entry.isFIFO() ? "pipe" : "regular";
    return { path: join(folder, entry.name), id, type };
  });
}

/** Whether a lock file's process still runs. If not, this removes the file. */
export async function isLive(file: LockFile): Promise<boolean> {
  if (file.type === "regular") return isLocked(file);
  try {
    if (file.type === "socket") await callSocket(file.path);
    else fs.closeSync(fs.openSync(file.path, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK));
  } catch (error) {
    if (["ECONNREFUSED", "ENXIO"].includes(Object(error).code)) return clear(file);
  }
  return fs.existsSync(file.path);
}

/** The same for a regular file, which takes no waiting. */
export function isLocked(file: LockFile): boolean {
  try {
    using db = new DatabaseSync(file.path);
    db.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch {
    return fs.existsSync(file.path);
  }
  return clear(file);
}

function clear({ path }: LockFile): false {
  try {
    fs.unlinkSync(path);
  } catch {
    // Another process was quicker, or the file is another user's.
  }
  return false;
}

/** Makes an empty file and holds SQLite's read lock on it. It gives the function that removes the file. */
export function createRegular(database: string, id: string): () => void {
  const { temporary, final } = namesFor(database, id, "native");
  // Windows lets nobody rename an open file, nor remove one.
  const first = process.platform === "win32" ? final : temporary;
  fs.writeFileSync(first, "", { mode: 0o600 });
  const db = new DatabaseSync(first);
  const remove = (path: string) => {
    db.close();
    fs.rmSync(path, { force: true });
  };
  try {
    db.exec("BEGIN; SELECT 1 FROM sqlite_schema");
    if (first !== final) publish(database, first, final);
  } catch (error) {
    remove(first);
    throw error;
  }
  return () => remove(final);
}

/** Makes a listening socket. It gives the function that removes it. */
export async function createSocket(database: string, id: string): Promise<() => void> {
  const { temporary, final } = namesFor(database, id, "node");
  const server = createServer((caller) => caller.destroy());
  try {
    await shortened(dirname(temporary), basename(temporary), (path) =>
      once(server.listen({ path, exclusive: true }), "listening"),
    );
    publish(database, temporary, final);
  } catch (cause) {
    server.close();
    const detail = `cannot lock ${database}, which takes a socket in its folder (${messageOf(cause)})`;
    throw unavailable(detail, cause);
  }
  server.on("error", () => {}); // a caller that could not be accepted has still seen that it is alive
  return () => {
    fs.rmSync(final, { force: true });
    server.close();
  };
}

/** A lock file gets its name once it is live, since until then it would pass for a dead process's. */
function namesFor(database: string, id: string, kind: string): { temporary: string; final: string } {
  const folder = dirname(database);
  return {
    temporary: join(folder, `.chatkeep-${id}`),
    final: join(folder, `.${basename(database)}.${id}.${kind}-lock`),
  };
}

/** Whoever may write the database may test the lock file, even one that root has left. */
function publish(database: string, temporary: string, final: string): void {
  const { uid, gid, mode } = fs.statSync(database);
  if (process.getuid?.() === 0) fs.chownSync(temporary, uid, gid);
  fs.chmodSync(temporary, mode);
  fs.renameSync(temporary, final);
}

function callSocket(lockFile: string): Promise<void> {
  return shortened(lockFile, "", async (path) => {
    const socket = connect({ path });
    await once(socket, "connect").finally(() => socket.destroy());
  });
}

/** Lends an address for base/rest, through a temporary link to `base` if the path is too long. */
async function shortened(
  base: string,
  rest: string,
  use: (address: string) => Promise<unknown>,
): Promise<void> {
  if (Buffer.byteLength(join(base, rest)) <= maxAddressBytes) return void (await use(join(base, rest)));
  const link = `/tmp/chatkeep-${crypto.randomUUID()}`;
  fs.symlinkSync(base, link);
  await use(join(link, rest)).finally(() => fs.unlinkSync(link));
}
