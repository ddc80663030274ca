import type { ImportProgress } from "./types.ts";

/** One request to the route table. It is safe to send twice. */
export interface Call {
  method: string;
  /** The escaped path and query, such as "/api/sessions?limit=5". */
  target: string;
  /** The Idempotency-Key. */
  key?: string;
  /** A Blob is a file to import, which a local store reads in pieces. */
  body?: string | Uint8Array<ArrayBuffer> | Blob;
}

export interface Reply {
  status: number;
  contentType: string;
  body: string | Uint8Array<ArrayBuffer> | ReadableStream<Uint8Array<ArrayBuffer>>;
}

export interface CallOptions {
  signal?: AbortSignal;
  onProgress?: (progress: ImportProgress) => void;
}

/** Carries calls to a store. It resolves with any reply, and rejects when there is none. */
export interface Transport {
  send(call: Call, options?: CallOptions): Promise<Reply>;
  close(): Promise<void>;
}

export function toResponse({ status, contentType, body }: Reply): Response {
  return new Response(body, { status, headers: { "Content-Type": contentType } });
}

export function textOf({ body }: Reply): string | Promise<string> {
  return typeof body === "string" ? body : new Response(body).text();
}
