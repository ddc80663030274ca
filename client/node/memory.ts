import type { Bytes } from "../../wasm/call.ts";
import type { Files, Suffix } from "../../wasm/files.ts";

const maxByteLength = 2 ** 32 - 1;

/** A store's files in memory. */
export class MemoryFiles implements Files {
  readonly #buffers = new Map<Suffix, ArrayBuffer>();

  read(file: Suffix, into: Bytes, at: number): number {
    const bytes = new Uint8Array(this.#buffer(file)).subarray(at, at + into.length);
    into.set(bytes);
    return bytes.length;
  }

  write(file: Suffix, bytes: Bytes, at: number): number {
    if (at + bytes.length > this.size(file)) this.truncate(file, at + bytes.length);
    new Uint8Array(this.#buffer(file)).set(bytes, at);
    return bytes.length;
  }

  size(file: Suffix): number {
    return this.#buffer(file).byteLength;
  }

  truncate(file: Suffix, size: number): void {
    this.#buffer(file).resize(size);
  }

  delete(file: Suffix): void {
    this.#buffers.delete(file);
  }

  flush(): void {}

  close(): void {}

  #buffer(file: Suffix): ArrayBuffer {
    const buffer = this.#buffers.get(file) ?? new ArrayBuffer(0, { maxByteLength });
    this.#buffers.set(file, buffer);
    return buffer;
  }
}
