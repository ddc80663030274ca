import { type Call, type CallOptions, follow, type Reply } from "../wasm/call.ts";
import { type ChatkeepError, unavailable } from "../wasm/error.ts";
import type { Answer, Ask, Notice, Question } from "./protocol.ts";
import { lost, resuming, spooled } from "./streams.ts";
import type { Change } from "./types.ts";

/** The way to the worker that has the store open. */
export interface Link {
  post(question: Question): void;
  /** Another tab's worker may go at any moment, this tab's own when it is suspended, and one in memory never. */
  kind: "other" | "own" | "memory";
}

interface Waiting {
  ask: Ask;
  resolve(step: Answer): void;
  reject(reason: unknown): void;
}

/**
 * Gets each call answered, by whichever worker has the store. A call that was unanswered when one
 * went is put to the next, in its turn; the store knows a repeat by its key or its ids.
 */
export class Caller {
  readonly #client: string;
  #waiting = new Map<number, Waiting>();
  #link?: Link;
  #lastId = 0;
  /** Jobs up to this id belong to an earlier link. */
  #lastLostId = 0;
  #onChange?: (change: Change) => void;
  #closed?: ChatkeepError;

  constructor(client: string) {
    this.#client = client;
  }

  get linked(): boolean {
    return this.#link !== undefined;
  }

  link(link: Link): void {
    this.unlink();
    this.#link = link;
    if (this.#onChange) this.#tell({ op: "listen", on: true });
    const waiting = [...this.#waiting.values()];
    this.#waiting = new Map();
    for (const one of waiting) this.#post(one); // under new ids, so that a late answer is ignored
  }

  unlink(): void {
    this.#link = undefined;
    this.#lastLostId = this.#lastId;
    for (const [id, { ask, reject }] of this.#waiting) {
      if (ask.op === "call") continue;
      this.#waiting.delete(id);
      reject(lost);
    }
  }

  /** Rejects the calls that are waiting. */
  fail(reason: unknown): void {
    for (const { reject } of this.#waiting.values()) reject(reason);
    this.#waiting.clear();
  }

  /** Also fails the streams that are still being read. */
  close(reason = unavailable("this store has been closed; open it again")): void {
    this.#closed ??= reason;
    this.#link = undefined;
    this.fail(reason);
  }

  receive(notice: Notice): void {
    if ("change" in notice) {
      this.#onChange?.(notice.change);
    } else {
      this.#waiting.get(notice.id)?.resolve(notice);
      this.#waiting.delete(notice.id);
    }
  }

  watch(onChange: (change: Change) => void): () => void {
    this.#onChange = onChange;
    this.#tell({ op: "listen", on: true });
    return () => {
      this.#onChange = undefined;
      this.#tell({ op: "listen", on: false });
    };
  }

  /** A long reply that is cut off starts again: an import then skips what is stored. */
  async send(call: Call, options?: CallOptions): Promise<Reply> {
    const reply = await this.#begin(call, options);
    if (!(reply.body instanceof ReadableStream)) return reply;
    const again = () => this.#begin(call, options);
    if (this.#link?.kind === "memory") return reply;
    if (this.#link?.kind === "own") return { ...reply, body: resuming(reply.body, again) };
    return spooled(reply, again);
  }

  async #begin(call: Call, options?: CallOptions): Promise<Reply> {
    for (;;) {
      const first = await this.#ask({ op: "call", call });
      if (!first.more) return first;
      const job = first.id;
      const rest = {
        next: () => (job > this.#lastLostId ? this.#ask({ op: "next", job }) : Promise.reject(lost)),
        abandon: () => this.#tell({ op: "abandon", job }),
      };
      try {
        return await follow(first, rest, options);
      } catch (error) {
        if (error !== lost) throw error;
        options?.signal?.throwIfAborted();
      }
    }
  }

  #ask(ask: Ask): Promise<Answer> {
    return new Promise((resolve, reject) => this.#post({ ask, resolve, reject }));
  }

  #post(waiting: Waiting): void {
    const id = ++this.#lastId;
    try {
      if (this.#closed) throw this.#closed;
      this.#link?.post({ ...waiting.ask, client: this.#client, id });
      this.#waiting.set(id, waiting);
    } catch (error) {
      waiting.reject(error);
    }
  }

  #tell(ask: Ask): void {
    this.#link?.post({ ...ask, client: this.#client, id: ++this.#lastId });
  }
}
