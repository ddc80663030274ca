// A store's files in OPFS, as the module that has SQLite inside asks for them.

import type { Bytes } from "../../wasm/call.ts";
import type { Files, Suffix } from "../../wasm/files.ts";
import { retryWhileBusy } from "../busy-files.ts";
import { encryptedFolder, makeFolder, plainFolder } from "../folders.ts";
import { openHandle } from "./access.ts";
import { databasePath, headerBytes, isNameless, nameAsDatabase, pathIn } from "./pool-header.ts";

/** A handle cannot be opened in the middle of a call, so these always exist, and are emptied to delete them. */
const used = ["", "-wal", "-journal"] as const;

export const databaseOf = (generation: string) => `${generation}.db`;

/** Files that this worker alone holds, until it closes them or ends. */
export class Handles implements Files {
  readonly growsInPlace = true;
  readonly #all: FileSystemSyncAccessHandle[];
  readonly #places: Map<Suffix, FileSystemSyncAccessHandle>;
  /** Where the contents begin in each file. */
  readonly #start: number;

  constructor(all: FileSystemSyncAccessHandle[], places: Map<Suffix, FileSystemSyncAccessHandle>, start = 0) {
    this.#all = all;
    this.#places = places;
    this.#start = start;
  }

  read(file: Suffix, into: Bytes, at: number): number {
    return this.#places.get(file)?.read(into, { at: this.#start + at }) ?? 0;
  }

  write(file: Suffix, bytes: Bytes, at: number): number {
    return this.#handle(file).write(bytes, { at: this.#start + at });
  }

  size(file: Suffix): number {
    return (this.#places.get(file)?.getSize() ?? this.#start) - this.#start;
  }

  truncate(file: Suffix, size: number): void {
    this.#handle(file).truncate(this.#start + size);
  }

  flush(file: Suffix): void {
    this.#handle(file).flush();
  }

  delete(file: Suffix): void {
    if (this.size(file) === 0) return;
    this.truncate(file, 0);
    this.flush(file);
  }

  close(): void {
    for (const handle of this.#all) handle.close();
  }

  #handle(file: Suffix): FileSystemSyncAccessHandle {
    const handle = this.#places.get(file);
    if (!handle) throw new Error(`the store has no file chatkeep.db${file}`);
    return handle;
  }
}

/** Opens the files of a generation, and makes those that are missing. */
export function openGeneration(store: string, generation: string): Promise<Handles> {
  return retryWhileBusy(store, async () => {
    const folder = await makeFolder(encryptedFolder(store));
    const entries = used.map((suffix) =>
      folder.getFileHandle(databaseOf(generation) + suffix, { create: true }),
    );
    const all = await openAll(await Promise.all(entries));
    return new Handles(all, new Map(used.map((suffix, i) => [suffix, all[i]])));
  });
}

/** Opens a plain store's files. With `mend`, it gives the database its name back if damage has taken that. */
export function openPlain(store: string, { mend = false } = {}): Promise<Handles> {
  return retryWhileBusy(store, async () => {
    const pool = await (await makeFolder(plainFolder(store))).getDirectoryHandle(".opaque", { create: true });
    const entries: FileSystemFileHandle[] = [];
    for await (const name of pool.keys()) entries.push(await pool.getFileHandle(name));
    const all = await openAll(entries);
    const places = new Map<Suffix, FileSystemSyncAccessHandle>();
    for (const handle of all) {
      for (const suffix of used) if (pathIn(handle) === databasePath + suffix) places.set(suffix, handle);
    }
    // The database is made first and never deleted, so if no file has its name, one has lost it.
    const [largest] = all.filter(isNameless).sort((a, b) => b.getSize() - a.getSize());
    if (!places.has("") && largest) {
      if (mend) nameAsDatabase(largest);
      places.set("", largest);
    }
    if (!places.has("") && all.some((handle) => handle.getSize() > headerBytes)) {
      throw new Error("the database is not among them");
    }
    return new Handles(all, places, headerBytes);
  });
}

async function openAll(entries: FileSystemFileHandle[]): Promise<FileSystemSyncAccessHandle[]> {
  const handles: FileSystemSyncAccessHandle[] = [];
  try {
    for (const entry of entries) handles.push(await openHandle(() => entry.createSyncAccessHandle()));
    return handles;
  } catch (error) {
    for (const handle of handles) handle.close();
    throw error;
  }
}
