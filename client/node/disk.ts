import * as fs from "node:fs";
import { dirname } from "node:path";
import type { Bytes } from "../../wasm/call.ts";
import type { Files, Suffix } from "../../wasm/files.ts";
import { inUse, lock } from "./lock.ts";

const { O_RDWR, O_CREAT } = fs.constants;
const onWindows = process.platform === "win32";
/** libuv's UV_FS_O_EXLOCK, with which Windows shares the file with nobody until it is closed. */
const unshared = 0x1000_0000;

/** A store's files on a disk, held by this thread alone. */
export class DiskFiles implements Files {
  readonly #path: string;
  readonly #descriptors = new Map<Suffix, number>();
  #unlock?: () => void;
  /** Whether a file may have a name that is not yet durable. */
  #newNames = true;

  /** `path` is real and absolute, and the file exists. */
  static async open(path: string): Promise<DiskFiles> {
    const files = new DiskFiles(path);
    if (!onWindows) files.#unlock = await lock(path);
    try {
      files.#descriptors.set("", fs.openSync(path, O_RDWR | (onWindows ? unshared : 0)));
    } catch (error) {
      files.close();
      throw Object(error).code === "EBUSY" ? inUse(path, "another process") : error;
    }
    return files;
  }

  private constructor(path: string) {
    this.#path = path;
  }

  read(file: Suffix, into: Bytes, at: number): number {
    if (!this.#exists(file)) return 0;
    return whole(into.length, (done) =>
      fs.readSync(this.#open(file), into, done, into.length - done, at + done),
    );
  }

  write(file: Suffix, bytes: Bytes, at: number): number {
    return whole(bytes.length, (done) =>
      fs.writeSync(this.#open(file), bytes, done, bytes.length - done, at + done),
    );
  }

  size(file: Suffix): number {
    return this.#exists(file) ? fs.fstatSync(this.#open(file)).size : 0;
  }

  truncate(file: Suffix, size: number): void {
    if (size > 0 || this.#exists(file)) fs.ftruncateSync(this.#open(file), size);
  }

  flush(file: Suffix): void {
    if (this.#exists(file)) fs.fdatasyncSync(this.#open(file));
    if (this.#newNames) this.#flushFolder();
  }

  delete(file: Suffix): void {
    if (!this.#exists(file)) return;
    this.#close(file);
    fs.unlinkSync(this.#path + file);
    this.#flushFolder();
  }

  close(): void {
    try {
      for (const file of this.#descriptors.keys()) this.#close(file);
    } finally {
      this.#unlock?.();
    }
  }

  #exists(file: Suffix): boolean {
    // existsSync would take a log that it may not look at for one that is missing.
    return (
      this.#descriptors.has(file) || fs.statSync(this.#path + file, { throwIfNoEntry: false }) !== undefined
    );
  }

  #open(file: Suffix): number {
    let descriptor = this.#descriptors.get(file);
    if (descriptor === undefined) {
      descriptor = fs.openSync(
        this.#path + file,
        O_RDWR | O_CREAT,
        fs.fstatSync(this.#open("")).mode & 0o777,
      );
      this.#descriptors.set(file, descriptor);
      this.#newNames = true;
    }
    return descriptor;
  }

  #close(file: Suffix): void {
    const descriptor = this.#descriptors.get(file);
    this.#descriptors.delete(file);
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }

  #flushFolder(): void {
    if (!onWindows) {
      const folder = fs.openSync(dirname(this.#path), "r");
      try {
        fs.fsyncSync(folder);
      } finally {
        fs.closeSync(folder);
      }
    }
    this.#newNames = false;
  }
}

/** The system may move fewer bytes than it was asked to. */
function whole(size: number, move: (done: number) => number): number {
  let done = 0;
  for (let moved = 1; moved > 0 && done < size; done += moved) moved = move(done);
  return done;
}
