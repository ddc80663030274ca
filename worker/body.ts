import { ChatkeepError } from "../wasm/error.ts";

/** The same as MaxRequestBytes in store/api. */
const maxRequestBytes = 25 << 20;

/**
 * Gives a request whose body is within the limit. A body that declares its length is judged unread;
 * any other is read here, and only as far as the limit.
 */
export async function withinLimit(request: Request): Promise<Request> {
  const declared = request.headers.get("Content-Length");
  checkSize(Number(declared));
  if (declared !== null || !request.body) return request;
  const chunks = [];
  let size = 0;
  for await (const chunk of request.body) {
    size += chunk.length;
    checkSize(size);
    chunks.push(chunk);
  }
  return new Request(request, { body: new Blob(chunks) });
}

function checkSize(bytes: number): void {
  if (bytes <= maxRequestBytes) return;
  const detail =
    "a request may have at most 25 MiB; send fewer messages at once, or import the file in parts";
  throw new ChatkeepError(413, "too_large", detail);
}
