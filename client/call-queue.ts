import type { Call, CallOptions, Reply } from "../wasm/call.ts";
import { unavailable } from "../wasm/error.ts";
import { AppendBatch } from "./append-batch.ts";
import type { Transport } from "./transport.ts";

/** A call whose body may still be being read, as from a Blob. */
export type PendingCall = Omit<Call, "body"> & { body?: Call["body"] | Promise<string> };

export interface SendOptions extends CallOptions {
  /** Takes the place of a remote transport's `send`, for a call that may need several requests. */
  overNetwork?: (transport: Transport, call: Call, options: CallOptions) => Promise<Reply>;
  /** Says that the call is an append to this session, so that it can travel with others. */
  appendsTo?: string;
}

/** Sends a client's calls in the order in which they were made, and knows which are unfinished. */
export class CallQueue {
  readonly #transport: Transport;
  readonly #onWrite: (reply: Promise<Reply>) => void;
  readonly #inFlight = new Set<Promise<Reply>>();
  readonly #appends = new AppendBatch((call) => this.#transport.send(call));
  /** The last call that is waiting for its body, or for such a call before it. It does not reject. */
  #waiting?: Promise<unknown>;
  #closed = false;

  constructor(transport: Transport, onWrite: (reply: Promise<Reply>) => void) {
    this.#transport = transport;
    this.#onWrite = onWrite;
  }

  /** Settles once every call so far has been sent. It is undefined if they all have. */
  get waiting(): Promise<unknown> | undefined {
    return this.#waiting;
  }

  get closed(): boolean {
    return this.#closed;
  }

  checkOpen(): void {
    if (this.#closed) throw unavailable("this store has been closed; open it again");
  }

  async send(call: PendingCall, options?: SendOptions): Promise<Reply> {
    this.checkOpen();
    if (!this.#waiting && !(call.body instanceof Promise)) return this.#sendNow(call as Call, options);
    const sent = Promise.allSettled([this.#waiting, call.body]).then(async () => ({
      reply: this.#sendNow({ ...call, body: await call.body }, options),
    }));
    const settled = sent
      .catch(() => {})
      .then(() => {
        if (this.#waiting === settled) this.#waiting = undefined;
      });
    this.#waiting = settled;
    return (await sent).reply;
  }

  /** Refuses further calls, and resolves when those in flight have ended. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#inFlight);
  }

  async #sendNow(call: Call, options?: SendOptions): Promise<Reply> {
    this.checkOpen();
    options?.signal?.throwIfAborted();
    const reply = this.#start(call, options);
    this.#inFlight.add(reply);
    if (call.method !== "GET") this.#onWrite(reply);
    try {
      return await reply;
    } finally {
      this.#inFlight.delete(reply);
    }
  }

  #start(call: Call, options?: SendOptions): Promise<Reply> {
    if (options?.appendsTo && AppendBatch.takes(call)) return this.#appends.add(options.appendsTo, call);
    this.#appends.flush();
    return this.#transport.remote && options?.overNetwork
      ? options.overNetwork(this.#transport, call, options)
      : this.#transport.send(call, options);
  }
}
