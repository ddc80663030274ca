import type { Bytes } from "../wasm/call.ts";
import { ChatkeepError, unavailable } from "../wasm/error.ts";
import { maxRequestBytes, type Reservation, smallBytes } from "./reservation.ts";

/** Gives the length that a request declares, if any, and refuses one past the limit. */
export function declaredLength(request: Request): number | undefined {
  const declared = request.headers.get("Content-Length");
  return declared === null ? undefined : withinLimit(Number(declared));
}

/** Reads a body into one buffer, once there is memory for it, and only as far as the limit. */
export async function readBody(request: Request, reservation: Reservation): Promise<Bytes | undefined> {
  const declared = declaredLength(request);
  const expected = declared ?? smallBytes;
  if (!request.body) return undefined;
  await reservation.take(expected);
  // The platform reads faster, but holds the body twice while it does.
  if (expected === declared && expected <= smallBytes)
    return inTime(reservation, request.bytes() as Promise<Bytes>);
  let buffer = new Uint8Array(expected);
  let size = 0;
  const reader = request.body.getReader();
  for (;;) {
    const { done, value } = await inTime(reservation, reader.read());
    if (done) return buffer.subarray(0, size);
    if (withinLimit(size + value.length) > buffer.length) {
      await reservation.take(maxRequestBytes);
      buffer = new Uint8Array(buffer.buffer.transfer(maxRequestBytes));
    }
    buffer.set(value, size);
    size += value.length;
  }
}

/** Gives a reply's body as a stream that keeps its reservation until the caller has read it, or has gone. */
export function sendSlowly(body: Bytes, reservation: Reservation): ReadableStream<Bytes> {
  const { readable, writable } = new FixedLengthStream(body.length);
  const writer = writable.getWriter();
  const pump = async () => {
    for (let at = 0; at < body.length; at += smallBytes) {
      await inTime(reservation, writer.write(body.subarray(at, at + smallBytes)));
    }
    await writer.close();
  };
  pump()
    .catch((error) => void writer.abort(error).catch(() => {})) // nobody is left to tell
    .finally(() => {
      free(body);
      reservation.release();
    });
  return readable as ReadableStream<Bytes>;
}

/** Gives a body's memory back now, and not when the collector next runs. */
export function free(body: Bytes): void {
  body.buffer.transfer(0);
}

async function inTime<Result>(reservation: Reservation, work: Promise<Result>): Promise<Result> {
  const { promise: late, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(
    () => reject(unavailable("the body came too slowly; send less at once")),
    reservation.remainingMs,
  );
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

function withinLimit(bytes: number): number {
  if (bytes <= maxRequestBytes) return bytes;
  const detail =
    "a request may have at most 25 MiB; send fewer messages at once, or import the file in parts";
  throw new ChatkeepError(413, "too_large", detail);
}
