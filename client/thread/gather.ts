// SQLite writes each frame of its log in two pieces, and a write to OPFS costs about the same at any size.

type Place = { at: number };
type Piece = { at: number; end: number; bytes: Uint8Array };

const mostPieces = 128;

/**
 * A file that holds writes back, to join those that touch. All are made before a flush returns, so a
 * failure may come from a later write or from the flush, but never after a commit.
 */
class Gathering {
  readonly #file: FileSystemSyncAccessHandle;
  #pieces: Piece[] = [];

  constructor(file: FileSystemSyncAccessHandle) {
    this.#file = file;
  }

  write(view: ArrayBufferView, { at }: Place): number {
    const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice();
    if (this.#pieces.length === mostPieces || this.#holds(at, bytes.length)) this.#drain();
    this.#pieces.push({ at, end: at + bytes.length, bytes });
    return bytes.length;
  }

  read(into: ArrayBufferView, place: Place): number {
    // If this fails the pieces stay, so that no flush can succeed without them.
    if (this.#holds(place.at, into.byteLength)) this.#writeAll();
    return this.#file.read(into, place);
  }

  flush(): void {
    this.#drain();
    this.#file.flush();
  }

  truncate(size: number): void {
    this.#pieces = this.#pieces.filter(({ at }) => at < size);
    if (this.#holds(size, 1)) this.#writeAll();
    this.#file.truncate(size);
  }

  getSize(): number {
    return Math.max(this.#file.getSize(), ...this.#pieces.map(({ end }) => end));
  }

  /** Drops what was never flushed, as a crash would. */
  close(): void {
    this.#file.close();
  }

  #holds(start: number, size: number): boolean {
    return this.#pieces.some(({ at, end }) => at < start + size && end > start);
  }

  /** A failure ends the transaction that the pieces belong to, so they go either way. */
  #drain(): void {
    try {
      this.#writeAll();
    } finally {
      this.#pieces = [];
    }
  }

  #writeAll(): void {
    const pieces = this.#pieces.sort((a, b) => a.at - b.at);
    for (let first = 0, last = 0; last < pieces.length; last++) {
      if (pieces[last].end === pieces[last + 1]?.at) continue;
      const { at } = pieces[first];
      const run = new Uint8Array(pieces[last].end - at);
      for (; first <= last; first++) run.set(pieces[first].bytes, pieces[first].at - at);
      if (this.#file.write(run, { at }) !== run.length) {
        throw new DOMException("a write to a file came up short", "QuotaExceededError");
      }
    }
    this.#pieces = [];
  }
}

/** Runs `open`, and has every file that it opens gather its writes. */
export async function gatheringWrites<Result>(open: () => Promise<Result>): Promise<Result> {
  const { prototype } = FileSystemFileHandle;
  const create = prototype.createSyncAccessHandle;
  prototype.createSyncAccessHandle = async function (this: FileSystemFileHandle) {
    return new Gathering(await create.call(this)) as FileSystemSyncAccessHandle;
  };
  try {
    return await open();
  } finally {
    prototype.createSyncAccessHandle = create;
  }
}
