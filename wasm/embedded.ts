// Stores on chatkeep-sealed.wasm, the module that has SQLite inside and asks its host only for files.

import { type Bytes, bytesOf, requireSuccess } from "./call.ts";
import { type Files, type Volume, Volumes } from "./files.ts";
import { type FileOperation, Instance } from "./instance.ts";
import { LocalStore, Runtime } from "./store.ts";

const maxModuleBytes = 140 << 20;
const keyBytes = 32;

/** What a passphrase gives. Neither part may be stored. */
export interface Secrets {
  key: Bytes;
  /** A name that only those who have the passphrase know, and that says nothing of the key. */
  channel: string;
}

/**
 * Derives the secrets of an encrypted database, which takes about a second, or makes an empty one encrypted.
 * Throws `wrong_passphrase` or `not_encrypted`, and then has written nothing.
 */
export function unlock(module: WebAssembly.Module, files: Files, passphrase: string): Secrets {
  const secrets = runFileOperation(module, "unlock", [{ files }], bytesOf(passphrase));
  return { key: secrets.slice(0, keyBytes), channel: new TextDecoder().decode(secrets.subarray(keyBytes)) };
}

/** Moves the log into the database file, which is then the whole store. The store must be closed. */
export function checkpoint(module: WebAssembly.Module, volume: Volume): void {
  runFileOperation(module, "checkpoint", [volume]);
}

/** Reads every page of a closed store, and throws `corrupt` if their structure is damaged. */
export function verify(module: WebAssembly.Module, volume: Volume): void {
  runFileOperation(module, "verify", [volume]);
}

/** Copies a closed store into an empty database, and flushes and verifies that. */
export function copy(module: WebAssembly.Module, from: Volume, to: Volume): void {
  runFileOperation(module, "copy", [from, to]);
}

/**
 * Writes all that can be read of a closed store as a backup, a piece at a time, and gives the report as JSON.
 * It cannot write to the store's files.
 */
export function salvage(
  module: WebAssembly.Module,
  files: Files,
  passphrase: string,
  write: (piece: Bytes) => void,
): string {
  const source: Files = {
    ...noFiles,
    read: (file, into, at) => files.read(file, into, at),
    size: (file) => files.size(file),
  };
  const backup: Files = {
    ...noFiles,
    write(_file, piece) {
      write(piece.slice());
      return piece.length;
    },
  };
  const report = runFileOperation(
    module,
    "salvage",
    [{ files: source }, { files: backup }],
    bytesOf(passphrase),
  );
  return new TextDecoder().decode(report);
}

function refuse(): never {
  throw new Error("a salvage only reads the store, and only writes the backup");
}

const noFiles: Files = {
  read: refuse,
  write: refuse,
  size: refuse,
  truncate: refuse,
  flush: refuse,
  delete: refuse,
};

/** Each has an instance of its own, whose memory goes with it. */
function runFileOperation(
  module: WebAssembly.Module,
  name: FileOperation,
  volumes: Volume[],
  input?: Bytes,
): Bytes {
  const instance = new Instance(module, maxModuleBytes);
  const step = instance.runFileOperation(new Volumes(...volumes), name, input);
  requireSuccess(step);
  return step.body;
}

/** A store on a host's files. Without a key it is plain, and an encrypted one throws `needs_passphrase`. */
export class EmbeddedStore extends LocalStore {
  constructor(module: WebAssembly.Module, volume: Volume) {
    super(new Runtime(module, maxModuleBytes), () => new Volumes(volume));
  }

  /** Unless the files grow in place, this leaves no log. The host closes the files afterwards. */
  override close(): void {
    try {
      this.disconnect();
    } finally {
      super.close();
    }
  }
}
