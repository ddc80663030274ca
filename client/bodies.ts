// Turns what an app passes into the body of a call.
import type { Bytes } from "../wasm/call.ts";
import { newId } from "./id.ts";
import type { NewMessage } from "./types.ts";

const isBinary = (value: unknown) =>
  value instanceof ArrayBuffer || value instanceof Blob || ArrayBuffer.isView(value);

/** Refuses bytes, which JSON would drop without a word. */
export function jsonBody(parameters: unknown): string {
  return JSON.stringify(parameters, (key, value) => {
    if (typeof value !== "object" || !isBinary(value)) return value;
    throw new TypeError(`"${key}" holds bytes, which JSON cannot; give them as a data URL`);
  });
}

export function fileBody(file: Blob | Bytes | ArrayBuffer | string): Blob | Bytes | string {
  if (typeof file === "string" || file instanceof Blob) return file;
  if (file instanceof ArrayBuffer) return new Uint8Array(file);
  if (ArrayBuffer.isView(file)) return new Uint8Array(file.buffer, file.byteOffset, file.byteLength);
  throw new TypeError("import takes a file's contents: a Blob, bytes or a string");
}

export function withId(message: NewMessage): NewMessage {
  return message?.id === undefined ? { ...message, id: newId() } : message;
}

export function isResendable(body: RequestInit["body"]): body is string | Blob | null | undefined {
  return body == null || typeof body === "string" || body instanceof Blob;
}
