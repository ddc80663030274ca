import { type Call, type CallOptions, demandSuccess, follow, type Reply, type Step } from "../wasm/call.ts";
import { type ChatkeepError, toChatkeepError, unavailable } from "../wasm/error.ts";
import type { Transport } from "./client.ts";
import type { Answer, Order, Question } from "./protocol.ts";

/** The page's end of the dedicated worker that has a store's file open. Its maker holds the store's lock. */
export class Owner implements Transport {
  readonly #worker = new Worker(new URL("./chatkeep-worker.js", import.meta.url), { type: "module" });
  readonly #waiting = new Map<number, { resolve(step: Step): void; reject(error: Error): void }>();
  #lastId = 0;
  #stopped?: ChatkeepError;

  /** Fetches the worker and both modules at once, and mounts the file while the larger one compiles. */
  static async start(name: string): Promise<Owner> {
    const owner = new Owner();
    const mount = (sqlite: WebAssembly.Module) => owner.#demand({ op: "mount", name, sqlite });
    try {
      const [, module] = await Promise.all([
        compile(new URL("./sqlite3.wasm", import.meta.url)).then(mount),
        compile(new URL("./chatkeep.wasm", import.meta.url)),
      ]);
      await owner.#demand({ op: "open", module });
      return owner;
    } catch (error) {
      owner.#stop(toChatkeepError(error));
      throw error;
    }
  }

  private constructor() {
    this.#worker.onmessage = ({ data }: MessageEvent<Answer>) => {
      this.#waiting.get(data.id)?.resolve(data);
      this.#waiting.delete(data.id);
    };
    this.#worker.onerror = ({ message }) => {
      this.#stop(unavailable(`the store's worker failed: ${message ?? "chatkeep-worker.js did not load"}`));
    };
  }

  async send(call: Call, options?: CallOptions): Promise<Reply> {
    const job = ++this.#lastId;
    const first = await this.#ask({ op: "call", job, call });
    if (!first.more) return first;
    const rest = {
      next: () => this.#ask({ op: "next", job }),
      abandon: () => void this.#ask({ op: "abandon", job }).catch(() => {}),
    };
    return follow(first, rest, options);
  }

  async close(): Promise<void> {
    try {
      if (!this.#stopped) await this.#demand({ op: "close" });
    } finally {
      this.#stop(unavailable("this store has been closed; open it again"));
    }
  }

  #ask(order: Order): Promise<Step> {
    return new Promise((resolve, reject) => {
      if (this.#stopped) throw this.#stopped;
      const question: Question = { ...order, id: ++this.#lastId };
      this.#worker.postMessage(question);
      this.#waiting.set(question.id, { resolve, reject });
    });
  }

  async #demand(order: Order): Promise<void> {
    demandSuccess(await this.#ask(order));
  }

  #stop(reason: ChatkeepError): void {
    this.#stopped ??= reason;
    this.#worker.terminate();
    for (const { reject } of this.#waiting.values()) reject(reason);
    this.#waiting.clear();
  }
}

async function compile(url: URL): Promise<WebAssembly.Module> {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`status ${response.status}`);
    // Only a response of this type can be compiled as it arrives, and from the browser's code cache.
    return response.headers.get("Content-Type") === "application/wasm"
      ? await WebAssembly.compileStreaming(response)
      : await WebAssembly.compile(await response.arrayBuffer());
  } catch (cause) {
    throw unavailable(`cannot load ${url}: ${cause}`, cause);
  }
}
