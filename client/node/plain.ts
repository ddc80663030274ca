// Plain stores, on Node's own SQLite. store/sqlite/host/shared.go is the other half of one in a file.
//
// SQLite's locks are POSIX locks, and a process loses those on a file when it closes any descriptor of
// that file: https://sqlite.org/howtocorrupt.html#posix_close_bug. Much here follows from that.

import * as fs from "node:fs";
import { DatabaseSync } from "node:sqlite";
import type { Step } from "../../wasm/call.ts";
import { isFull, unavailable } from "../../wasm/error.ts";
import type { Lender, Volume } from "../../wasm/files.ts";
import type { LocalCall } from "../../wasm/instance.ts";
import { LocalStore, Runtime } from "../../wasm/store.ts";
import { DiskFiles, identity } from "./disk.ts";
import { connect, NodeEngine } from "./engine.ts";

const maxModuleBytes = 256 << 20;

export function memoryStore(module: WebAssembly.Module): LocalStore {
  const db = connect(":memory:");
  return new LocalStore(new Runtime(module, maxModuleBytes), () => new NodeEngine(db));
}

/**
 * A store in a file that other processes may have open.
 *
 * An app that reads or copies the files drops this process's locks. Another process may then take itself for the
 * last one, and remove the log as it closes. The lock file prevents that only while it is left unread. So each call
 * first makes sure that the log is still there, and a write is acknowledged only if it is there afterwards.
 */
export class SharedStore extends LocalStore {
  readonly #current: { engine?: FileEngine };
  #failedAt = 0;

  constructor(module: WebAssembly.Module, path: string) {
    const current: { engine?: FileEngine } = {};
    super(new Runtime(module, maxModuleBytes), () => {
      current.engine = new FileEngine(path);
      return current.engine;
    });
    this.#current = current;
  }

  override open(): void {
    try {
      super.open();
    } catch (error) {
      super.close();
      throw error;
    }
  }

  override call(job: number, call: LocalCall): Step {
    if (call.method !== "GET") return this.#write(() => super.call(job, call));
    this.#dropIfStale();
    return super.call(job, call);
  }

  override next(job: number): Step {
    return this.#write(() => super.next(job));
  }

  override tend(): void {
    this.#dropIfStale();
    super.tend((error) => {
      this.#failedAt = Date.now();
      console.error("chatkeep: maintenance failed:", error);
    });
  }

  /** Upkeep may have failed after a long wait for another process, during which no call is served. */
  get failedLately(): boolean {
    return Date.now() - this.#failedAt < 60_000;
  }

  override close(): void {
    try {
      if (!this.#dropIfStale()) this.disconnect();
    } finally {
      super.close();
    }
  }

  #write(run: () => Step): Step {
    this.#dropIfStale();
    const step = run();
    if (!this.#dropIfStale()) return step;
    throw unavailable("the store's log was removed during this call; send it again");
  }

  #dropIfStale(): boolean {
    const stale = this.#current.engine?.hasLostLog() ?? false;
    if (stale) super.close();
    return stale;
  }
}

/** One connection to a file. It lends the files too, for the reserve and for scrubbing. */
class FileEngine extends NodeEngine implements Lender {
  readonly volumes: Volume[];
  readonly processes = { own: process.pid, isRunning };
  readonly #path: string;
  readonly #files: DiskFiles;
  readonly #db: DatabaseSync;
  /** The log that SQLite has open. It carries no lock. */
  #log?: number;

  constructor(path: string) {
    const files = new DiskFiles(path, (descriptor) => closeUnlessLocked(path, descriptor));
    const db = connect(path);
    super(db, () => isOutOfSpace(files));
    this.volumes = [{ files }];
    this.#path = path;
    this.#files = files;
    this.#db = db;
  }

  hasLostLog(): boolean {
    if (!this.#db.isOpen || process.platform === "win32") return false;
    if (this.#log === undefined && fs.existsSync(`${this.#path}-wal`)) {
      this.#log = fs.openSync(`${this.#path}-wal`, "r");
    }
    return this.#log !== undefined && fs.fstatSync(this.#log).nlink === 0;
  }

  disconnect(): void {
    if (!this.#db.isOpen) return;
    // The last connection to close removes whatever has the log's name, which may by now be another process's log.
    using _last = this.hasLostLog() ? readerOf(this.#path) : undefined;
    this.#db.close();
  }

  override close(): void {
    try {
      this.disconnect();
    } finally {
      if (this.#log !== undefined) fs.closeSync(this.#log);
      this.#log = undefined;
      this.#files.close();
    }
  }
}

/** Tries to make the reserve a little longer, since Node does not say why SQLite could not write. */
function isOutOfSpace(files: DiskFiles): boolean {
  try {
    const size = files.size("-reserve");
    try {
      files.write("-reserve", crypto.getRandomValues(new Uint8Array(64 << 10)), size);
    } finally {
      files.truncate("-reserve", size);
    }
    return false;
  } catch (error) {
    return isFull(error);
  }
}

/** Opens a connection that holds a lock, and that cannot remove a log because it cannot write. */
function readerOf(path: string): DatabaseSync | undefined {
  let reader: DatabaseSync | undefined;
  try {
    reader = new DatabaseSync(path, { readOnly: true });
    reader.exec("PRAGMA schema_version");
  } catch {
    // It takes the lock before it reads. If the database has gone, SQLite leaves the log alone by itself.
  }
  return reader;
}

/** Leaves a database's descriptor open for good if another connection in this process would lose its lock. */
function closeUnlessLocked(path: string, descriptor: number): void {
  if (process.platform === "win32" || !isOpenHere(`${path}-shm`)) fs.closeSync(descriptor);
}

function isOpenHere(path: string): boolean {
  const wanted = identity(path);
  if (!wanted) return false;
  try {
    return fs.readdirSync("/dev/fd").some((descriptor) => identity(Number(descriptor)) === wanted);
  } catch {
    return true;
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0); // sends nothing
  } catch (error) {
    return Object(error).code !== "ESRCH";
  }
}
