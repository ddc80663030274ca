// SQLite writes each frame of its log in two pieces: the page, and then the header that lies before it.
// A write to OPFS costs about the same at any size.

import { openHandle } from "./access.ts";

type Place = { at: number };

/** It holds many of SQLite's largest writes, which are one page. */
const windowBytes = 512 << 10;
/** See https://sqlite.org/fileformat.html#wal_file_format. */
const frameHeaderBytes = 24;

/**
 * A file that holds writes back, to join those that touch one another. All are made before a flush
 * returns, so a failure may come from a later write or from the flush, but never after a commit.
 */
class Gathering {
  readonly #file: FileSystemSyncAccessHandle;
  /** Stands for the part of the file that begins at `#at`. */
  readonly #window = new Uint8Array(windowBytes);
  #at = 0;
  /** The ranges of the file that the window holds. No two touch. */
  #runs: { start: number; end: number }[] = [];

  constructor(file: FileSystemSyncAccessHandle) {
    this.#file = file;
  }

  write(view: ArrayBufferView, { at }: Place): number {
    const { buffer, byteOffset, byteLength } = view;
    const run = { start: at, end: at + byteLength };
    if (this.#runs.length === 0 || run.start < this.#at || run.end > this.#at + windowBytes) {
      this.#drain();
      this.#at = at - frameHeaderBytes;
    }
    this.#window.set(new Uint8Array(buffer, byteOffset, byteLength), at - this.#at);
    this.#runs = this.#runs.filter(({ start, end }) => {
      if (end < run.start || start > run.end) return true;
      run.start = Math.min(run.start, start);
      run.end = Math.max(run.end, end);
      return false;
    });
    this.#runs.push(run);
    return byteLength;
  }

  read(into: ArrayBufferView, place: Place): number {
    const { at } = place;
    // If this fails the bytes stay, so that no flush can succeed without them.
    if (this.#runs.some(({ start, end }) => start < at + into.byteLength && at < end)) this.#writeRuns();
    return this.#file.read(into, place);
  }

  flush(): void {
    this.#drain();
    this.#file.flush();
  }

  truncate(size: number): void {
    this.#runs = this.#runs.filter(({ start }) => start < size);
    for (const run of this.#runs) run.end = Math.min(run.end, size);
    this.#file.truncate(size);
  }

  getSize(): number {
    return Math.max(this.#file.getSize(), ...this.#runs.map(({ end }) => end));
  }

  /** Drops what was never flushed, as a crash would. */
  close(): void {
    this.#file.close();
  }

  /** A failure ends the transaction that the bytes belong to, so they go either way. */
  #drain(): void {
    try {
      this.#writeRuns();
    } finally {
      this.#runs = [];
    }
  }

  #writeRuns(): void {
    for (const { start, end } of this.#runs) {
      const bytes = this.#window.subarray(start - this.#at, end - this.#at);
      if (this.#file.write(bytes, { at: start }) !== bytes.length) {
        throw new DOMException("a write to a file came up short", "QuotaExceededError");
      }
    }
    this.#runs = [];
  }
}

/** Runs `open`, and has every file that it opens gather its writes. `inspect` may refuse a file by throwing. */
export async function gatheringWrites<Result>(
  open: () => Promise<Result>,
  inspect?: (file: FileSystemSyncAccessHandle) => void,
): Promise<Result> {
  const { prototype } = FileSystemFileHandle;
  const create = prototype.createSyncAccessHandle;
  prototype.createSyncAccessHandle = async function (this: FileSystemFileHandle) {
    const file = await openHandle(() => create.call(this));
    inspect?.(file);
    return new Gathering(file) as FileSystemSyncAccessHandle;
  };
  try {
    return await open();
  } finally {
    prototype.createSyncAccessHandle = create;
  }
}
