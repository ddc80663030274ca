// What passes between an app and its store's thread, beside the questions and notices that tabs use.

import type { MessagePort } from "node:worker_threads";
import type { Call } from "../../wasm/call.ts";
import type { Ask, Question } from "../protocol.ts";

export interface Setup {
  /** Eight letters or digits, which name the thread in its lock file and in the ids of its clients. */
  id: string;
  /** Without one the store is in memory. */
  path?: string;
  /** Carries a {@link Slice} one way, and its bytes, or null, the other. */
  slices: MessagePort;
  /** Shared, so that either side can block until the other has set one of these. */
  flags: Int32Array;
}

export const flag = { sliceSent: 0, closed: 1 };

/** Part of a Blob that is being imported. It stays with the app: one on a file cannot be sent. */
export interface Slice {
  blob: number;
  start: number;
  end: number;
}

/** Each gets one answer. The first client to join opens the store, and `close` ends the thread. */
export type Order =
  { op: "join"; module: WebAssembly.Module; passphrase?: string } | { op: "leave" } | { op: "close" };

export type Request = Question<Ask | Order>;

/** An import, with this in the place of its Blob. */
export interface BlobCall extends Call {
  blob?: { id: number; size: number };
}

/** Tells the ids of Node's clients from those that an app gives its own. The id of their thread follows. */
export const nodePrefix = "chatkeep-node-";

export function raise(flags: Int32Array, which: number): void {
  Atomics.store(flags, which, 1);
  Atomics.notify(flags, which);
}
