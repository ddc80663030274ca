import * as fs from "node:fs";
import { dirname } from "node:path";
import type { Bytes } from "../../wasm/call.ts";
import type { Files, Suffix } from "../../wasm/files.ts";

const { O_RDWR, O_CREAT } = fs.constants;
const onWindows = process.platform === "win32";
/** libuv's UV_FS_O_EXLOCK, with which Windows shares the file with nobody until it is closed. */
const unshared = 0x1000_0000;

/** A store's files on a disk. Each is opened when it is first read or written. */
export class DiskFiles implements Files {
  readonly #path: string;
  readonly #database: fs.BigIntStats;
  readonly #closeDatabase: (descriptor: number) => void;
  readonly #descriptors = new Map<Suffix, number>();
  /** Whether a file may have a name that is not yet durable. */
  #newNames = true;

  /** `path` is real and absolute, and the file exists. */
  constructor(path: string, closeDatabase = fs.closeSync) {
    this.#path = path;
    this.#database = fs.statSync(path, { bigint: true });
    this.#closeDatabase = closeDatabase;
  }

  /** Opens the database now. Windows then shares it with nobody, and this fails with EBUSY if another has it. */
  hold(): void {
    this.#open("", onWindows ? unshared : 0);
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
    const descriptor = this.#descriptors.get(file);
    return descriptor === undefined ? (this.#find(file)?.size ?? 0) : fs.fstatSync(descriptor).size;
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
    for (const file of this.#descriptors.keys()) this.#close(file);
  }

  #exists(file: Suffix): boolean {
    return this.#descriptors.has(file) || this.#find(file) !== undefined;
  }

  /** existsSync would take a log that it may not look at for one that is missing. */
  #find(file: Suffix): fs.Stats | undefined {
    return fs.statSync(this.#path + file, { throwIfNoEntry: false });
  }

  #open(file: Suffix, flags = 0): number {
    let descriptor = this.#descriptors.get(file);
    if (descriptor === undefined) {
      const { dev, ino, mode } = this.#database;
      if (file === "" && identity(this.#path) !== `${dev}:${ino}`) {
        throw new Error(`${this.#path} has been moved or replaced`);
      }
      descriptor = fs.openSync(this.#path + file, O_RDWR | O_CREAT | flags, Number(mode) & 0o777);
      this.#descriptors.set(file, descriptor);
      this.#newNames = true;
    }
    return descriptor;
  }

  #close(file: Suffix): void {
    const descriptor = this.#descriptors.get(file);
    this.#descriptors.delete(file);
    if (descriptor !== undefined) (file === "" ? this.#closeDatabase : fs.closeSync)(descriptor);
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

/** What tells a file from all others, under any name. It is undefined for one that cannot be reached. */
export function identity(file: string | number): string | undefined {
  try {
    const options = { bigint: true } as const;
    const { dev, ino } = typeof file === "number" ? fs.fstatSync(file, options) : fs.statSync(file, options);
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}
