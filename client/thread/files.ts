import type { Bytes, Call } from "../../wasm/call.ts";
import type { LocalCall, LocalFile } from "../../wasm/instance.ts";
import { free } from "../buffers.ts";

const readAheadBytes = 1 << 20;

/** Gives a call a body that the module can read without waiting. */
export function readable({ body, ...call }: Call): LocalCall {
  if (!(body instanceof Blob)) return { ...call, body };
  if (call.target.split("?")[0] !== "/api/import") return { ...call, body: read(body) };
  return { ...call, file: localFile(body.size, (start, end) => read(body.slice(start, end))) };
}

/** Reads ahead, because each read of a Blob is a round trip to another process. */
export function localFile(size: number, slice: (start: number, end: number) => Bytes): LocalFile {
  let start = 0;
  let window = new Uint8Array(0);
  return {
    size,
    read(into, offset) {
      if (offset < start || offset + into.length > start + window.length) {
        free(window.buffer);
        window = slice(offset, offset + Math.max(into.length, readAheadBytes));
        start = offset;
      }
      into.set(new Uint8Array(window.buffer, offset - start, into.length));
    },
  };
}

function read(blob: Blob): Uint8Array<ArrayBuffer> {
  return new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob));
}
