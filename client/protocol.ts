// The messages between a page and the dedicated worker that has the database open.
// The worker only answers: the page asks for each step of a long reply, so a slow reader holds
// the work back and other calls get through between steps.

import type { Call, Step } from "../wasm/call.ts";

export type Order =
  | { op: "mount"; name: string; sqlite: WebAssembly.Module }
  | { op: "open"; module: WebAssembly.Module }
  | { op: "call"; job: number; call: Call }
  | { op: "next"; job: number }
  | { op: "abandon"; job: number }
  | { op: "close" };

export type Question = Order & { id: number };

/** Every order is answered with a step; one that failed, with its error as a reply. */
export type Answer = Step & { id: number };
