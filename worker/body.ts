import type { Bytes } from "../wasm/call.ts";
import { ChatkeepError } from "../wasm/error.ts";

/** The same as MaxRequestBytes in store/api. */
const maxRequestBytes = 25 << 20;

function tooLarge(): ChatkeepError {
  const detail =
    "a request may have at most 25 MiB; send fewer messages at once, or import the file in parts";
  return new ChatkeepError(413, "too_large", detail);
}

/** Refuses a request that declares too large a body, before any of it is read. */
export function checkLength(request: Request): void {
  if (Number(request.headers.get("Content-Length")) > maxRequestBytes) throw tooLarge();
}

/** Reads a request's body, and stops as soon as it passes the limit. */
export async function readBody(request: Request): Promise<Bytes | undefined> {
  checkLength(request);
  if (request.headers.has("Content-Length")) return new Uint8Array(await request.arrayBuffer());
  if (!request.body) return undefined;
  const chunks = [];
  let size = 0;
  for await (const chunk of request.body) {
    size += chunk.length;
    if (size > maxRequestBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}
