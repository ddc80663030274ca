// The files that a host lends to the module. internal/lent is the other half.

import type { Bytes } from "./call.ts";
import { isFull, messageOf } from "./error.ts";
import type { Memory } from "./memory.ts";
import type { Engine } from "./wire.ts";

/** A store's files, by what follows the database's name. The module numbers them in this order. */
export const suffixes = ["", "-wal", "-journal", "-reserve"] as const;
export type Suffix = (typeof suffixes)[number];

/**
 * The files of one store, which the host opens and closes. If SQLite is inside the module, nothing else may touch them.
 * A file that is missing counts as empty, and is made by the first write. A method that fails throws;
 * a QuotaExceededError, or an error with the `code` ENOSPC or EDQUOT, means that storage is full.
 */
export interface Files {
  /** Gives how many bytes were read, which is too few only at the end of the file. */
  read(file: Suffix, into: Bytes, at: number): number;
  /** Gives how many bytes were written. Any count but the whole means that storage is full. */
  write(file: Suffix, bytes: Bytes, at: number): number;
  size(file: Suffix): number;
  truncate(file: Suffix, size: number): void;
  /** Makes the file durable, and its name if it is new. */
  flush(file: Suffix): void;
  /** Removes the file durably, or empties it. */
  delete(file: Suffix): void;
  /**
   * Says that `truncate` to a greater size takes real space. The reserve for a full disk is then spare length
   * in the database and its log, which stays when the store is closed, and "-reserve" is never used.
   */
  readonly growsInPlace?: boolean;
}

/** A store's files and, if they are encrypted, the key that `unlock` gave. */
export interface Volume {
  files: Files;
  key?: Bytes;
}

/** An engine that lends files to a call: the store's volume and, for a copy, the target's. */
export interface Lender extends Engine {
  readonly volumes: Volume[];
  /** Closes the host's own SQLite connection to the files, if it has one. */
  disconnect?(): void;
  /** If other processes share the files, this tells whose drafts are still growing. */
  readonly processes?: { own: number; isRunning(pid: number): boolean };
}

/** What a host lends to the module that has SQLite inside. */
export class Volumes implements Lender {
  readonly volumes: Volume[];

  constructor(...volumes: Volume[]) {
    this.volumes = volumes;
  }

  close(): void {}
}

const failed = -1;
const full = -2;
const encoder = new TextEncoder();

/**
 * `lent` gives the engine of the call under way.
 * An exception that left an import would break the module, so a failure is a negative result.
 */
export function fileImports(memory: () => Memory, lent: () => Engine | undefined): WebAssembly.ModuleImports {
  let failure = "";
  const lender = () => lent() as Partial<Lender> | undefined;
  const on =
    <Args extends number[]>(act: (volume: Volume, file: Suffix, ...args: Args) => unknown) =>
    (file: number, ...args: Args) => {
      try {
        const volume = lender()?.volumes?.[Math.floor(file / suffixes.length)];
        if (!volume) throw new Error("the database is closed");
        return act(volume, suffixes[file % suffixes.length], ...args) ?? 0;
      } catch (error) {
        failure = messageOf(error);
        return isFull(error) ? full : failed;
      }
    };
  return {
    read: on(({ files }, file, out, size, at) => files.read(file, memory().range(out, size), at)),
    // Past its quota, Firefox returns a short count and Chromium an absurd one.
    write: on(({ files }, file, from, size, at) =>
      files.write(file, memory().range(from, size), at) === size ? size : full,
    ),
    size: on(({ files }, file) => files.size(file)),
    truncate: on(({ files }, file, size) => files.truncate(file, size)),
    flush: on(({ files }, file) => files.flush(file)),
    delete: on(({ files }, file) => files.delete(file)),
    grows_in_place: on(({ files }) => Number(files.growsInPlace ?? false)),
    key: on(({ key }, _file, out, size) => {
      if (key) memory().range(out, size).set(key);
      return key?.length;
    }),
    available: () => lender()?.volumes !== undefined,
    disconnect: on(() => lender()?.disconnect?.()),
    process_id: () => lender()?.processes?.own ?? 0,
    is_running: (pid: number) => lender()?.processes?.isRunning(pid) ?? true,
    failure: (out: number, size: number) => encoder.encodeInto(failure, memory().range(out, size)).written,
  };
}
