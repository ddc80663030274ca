// Work on a store's files as a whole. Each task checks its passphrase before it disturbs anything, and
// none changes an encrypted store but by making a new generation of it ready.

import type { Bytes } from "../../wasm/call.ts";
import { checkpoint, copy, salvage, unlock, verify } from "../../wasm/embedded.ts";
import { ChatkeepError, invalid } from "../../wasm/error.ts";
import type { Files, Volume } from "../../wasm/files.ts";
import { retryWhileBusy, storageFull } from "../busy-files.ts";
import { nextDamagedCopy, removeFolder } from "../damaged-copies.ts";
import {
  currentGeneration,
  encryptedFolder,
  findFolder,
  makeFolder,
  plainFolder,
  ready,
} from "../folders.ts";
import { newId } from "../id.ts";
import { type Credentials, locks } from "../protocol.ts";
import type { Salvaged } from "../types.ts";
import { copyFolder } from "./copy-folder.ts";
import { databaseOf, type Handles, openGeneration, openPlain } from "./handles.ts";
import type { Given } from "./work.ts";

const headerBytes = 4096;
const pieceBytes = 4 << 20;

export function run(fileTask: Given<"errand">): Promise<unknown> {
  const storeFiles = new StoreFiles(fileTask.store, fileTask.sqlite);
  return navigator.locks.request(locks.files(storeFiles.names), (): Promise<unknown> => {
    switch (fileTask.task) {
      case "unlock":
        return storeFiles.unlockOrCreate(fileTask.passphrase);
      case "set":
        return storeFiles.setPassphrase(fileTask.passphrase, fileTask.current);
      case "get":
        return storeFiles.getFile(fileTask.passphrase);
      case "put":
        return storeFiles.putFile(fileTask.file, fileTask.passphrase);
      case "salvage":
        return storeFiles.salvage(fileTask.passphrase);
      case "set_aside":
        return storeFiles.setAside(fileTask.passphrase);
    }
  });
}

class StoreFiles {
  readonly #store: string;
  readonly #module: WebAssembly.Module;

  constructor(store: string, module: WebAssembly.Module) {
    this.#store = store;
    this.#module = module;
  }

  get names() {
    return { store: this.#store, channel: "" };
  }

  async unlockOrCreate(passphrase: string): Promise<Credentials> {
    if (await this.#exists()) return this.#unlock(passphrase);
    return this.#create((files) => unlock(this.#module, files, passphrase));
  }

  async setPassphrase(passphrase: string, current?: string): Promise<void> {
    const old = await this.#unlockIfEncrypted(current);
    await this.#alone(async () => {
      const source = await this.#open(old);
      try {
        await this.#publish((files) => {
          const target: Volume = { files, key: unlock(this.#module, files, passphrase).key };
          copy(this.#module, { files: source, key: old?.key }, target);
          return {};
        });
      } finally {
        source.close();
      }
    });
  }

  async getFile(passphrase: string): Promise<Blob> {
    if (!(await this.#exists())) throw this.#missing();
    const { generation, key } = await this.#unlock(passphrase);
    return this.#alone(async () => {
      const files = await openGeneration(this.#store, generation);
      try {
        checkpoint(this.#module, { files, key });
        // The browser's own File would become unreadable at the store's next write.
        const pieces: Blob[] = [];
        const piece = new Uint8Array(pieceBytes);
        for (let at = 0; at < files.size(""); at += pieceBytes) {
          pieces.push(new Blob([piece.subarray(0, files.read("", piece, at))]));
        }
        return new Blob(pieces);
      } finally {
        files.close();
      }
    });
  }

  async putFile(file: Blob, passphrase: string): Promise<void> {
    if (await this.#exists()) throw this.#taken();
    if (file.size === 0) throw invalid("the file is empty");
    const { key } = unlock(this.#module, headerOnly(await bytesIn(file, 0, headerBytes)), passphrase);
    await this.#create(async (files) => {
      for (let at = 0; at < file.size; at += pieceBytes) {
        const piece = await bytesIn(file, at, pieceBytes);
        if (files.write("", piece, at) !== piece.length) throw storageFull();
      }
      files.flush("");
      verify(this.#module, { files, key });
      return {};
    });
  }

  async salvage(passphrase?: string): Promise<Salvaged> {
    const credentials = await this.#unlockIfEncrypted(passphrase);
    return this.#alone(async () => {
      const files = await this.#open(credentials);
      try {
        const backup = new BlobWriter();
        const report = salvage(this.#module, files, passphrase ?? "", (piece) => backup.write(piece));
        files.size(""); // throws if the browser has closed the files, whose pages would pass for lost
        return { ...JSON.parse(report), backup: backup.finish() };
      } finally {
        files.close();
      }
    });
  }

  /** The store is emptied only once its copy is whole and flushed. */
  async setAside(passphrase?: string): Promise<string> {
    const credentials = await this.#unlockIfEncrypted(passphrase);
    const folderOf = credentials ? encryptedFolder : plainFolder;
    return this.#alone(async () => {
      const name = await nextDamagedCopy(this.#store);
      try {
        await copyFolder(this.#store, folderOf(this.#store), folderOf(name));
      } catch (error) {
        await removeFolder(folderOf(name));
        throw error;
      }
      if (credentials) await this.#publishEmpty(credentials);
      else await retryWhileBusy(this.#store, () => removeFolder(plainFolder(this.#store)));
      return name;
    });
  }

  /** A header alone is an empty store. It keeps the key, and so whatever an app has under `deriveKey`. */
  async #publishEmpty({ generation }: Credentials): Promise<void> {
    const header = await this.#header(generation);
    await this.#publish((files) => {
      if (files.write("", header, 0) !== header.length) throw storageFull();
      files.flush("");
      return {};
    });
  }

  async #unlockIfEncrypted(passphrase?: string): Promise<Credentials | undefined> {
    if (!(await this.#exists())) throw this.#missing();
    const plain = passphrase === undefined && !(await this.#generation());
    return plain ? undefined : this.#unlock(passphrase);
  }

  #open(credentials?: Credentials): Promise<Handles> {
    return credentials ? openGeneration(this.#store, credentials.generation) : openPlain(this.#store);
  }

  async #unlock(passphrase?: string): Promise<Credentials> {
    const generation = await this.#generation();
    if (!generation) {
      const detail = `a passphrase was given, but the store "${this.#store}" is not encrypted; setPassphrase encrypts it`;
      throw new ChatkeepError(409, "not_encrypted", detail);
    }
    if (passphrase === undefined) {
      const detail = `the store "${this.#store}" is encrypted; give its current passphrase too`;
      throw new ChatkeepError(401, "needs_passphrase", detail);
    }
    return { generation, ...unlock(this.#module, headerOnly(await this.#header(generation)), passphrase) };
  }

  /** Another tab may have the file open, and a write of its own between these two steps fails the second. */
  async #header(generation: string): Promise<Bytes> {
    const entry = await (await makeFolder(encryptedFolder(this.#store))).getFileHandle(
      databaseOf(generation),
    );
    for (let tries = 1; ; tries++) {
      try {
        return await bytesIn(await entry.getFile(), 0, headerBytes);
      } catch (error) {
        if (tries === 200) throw error;
      }
    }
  }

  #create<Made extends object>(fill: (files: Handles) => Made | Promise<Made>) {
    return this.#alone(async () => {
      if (await this.#exists()) throw this.#taken(); // a tab has just made a plain one
      return this.#publish(fill);
    });
  }

  /** Writes the next generation, and makes it the store. */
  async #publish<Made extends object>(fill: (files: Handles) => Made | Promise<Made>) {
    const count = Number.parseInt((await this.#generation()) ?? "0", 10) + 1;
    // The random part tells this store from an earlier one of the same name, whose key a tab may still hold.
    const generation = `${String(count).padStart(8, "0")}-${newId()}`;
    const files = await openGeneration(this.#store, generation);
    try {
      return await retryWhileBusy(this.#store, async () => {
        const made = await fill(files);
        await (await makeFolder(encryptedFolder(this.#store))).getFileHandle(generation + ready, {
          create: true,
        });
        return { generation, ...made };
      });
    } finally {
      files.close();
    }
  }

  /** Takes the store from its owner, which queues for it again, and leaves only the current generation behind. */
  #alone<Result>(act: () => Promise<Result>): Promise<Result> {
    const tidy = () => currentGeneration(this.#store, true);
    return navigator.locks.request(locks.owner(this.names), { steal: true }, () =>
      tidy().then(act).finally(tidy),
    );
  }

  #generation(): Promise<string | undefined> {
    return retryWhileBusy(this.#store, () => currentGeneration(this.#store));
  }

  async #exists(): Promise<boolean> {
    return Boolean((await this.#generation()) ?? (await findFolder(plainFolder(this.#store))));
  }

  #missing(): ChatkeepError {
    return new ChatkeepError(404, "not_found", `this browser has no store "${this.#store}"`);
  }

  #taken(): ChatkeepError {
    return new ChatkeepError(409, "id_conflict", `this browser has a store "${this.#store}" already`);
  }
}

/** Hands what is written to the browser a few megabytes at a time, so that it need not stay in memory. */
class BlobWriter {
  readonly #blobs: Blob[] = [];
  #pieces: Bytes[] = [];
  #waiting = 0;

  write(piece: Bytes): void {
    this.#pieces.push(piece);
    this.#waiting += piece.length;
    if (this.#waiting < pieceBytes) return;
    this.#blobs.push(new Blob(this.#pieces));
    [this.#pieces, this.#waiting] = [[], 0];
  }

  finish(): Blob {
    return new Blob([...this.#blobs, ...this.#pieces]);
  }
}

async function bytesIn(blob: Blob, at: number, size: number): Promise<Bytes> {
  return new Uint8Array(await blob.slice(at, at + size).arrayBuffer());
}

/** Is enough of a database to check a passphrase against. */
function headerOnly(header: Bytes): Files {
  const refuse = () => {
    throw new Error("the file has lost its header");
  };
  return {
    read(_file, into, at) {
      const part = header.subarray(at, at + into.length);
      into.set(part);
      return part.length;
    },
    size: () => header.length,
    write: refuse,
    truncate: refuse,
    flush: refuse,
    delete: refuse,
  };
}
