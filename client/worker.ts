import { requireSuccess } from "../wasm/call.ts";
import { messageOf, unavailable } from "../wasm/error.ts";
import { retryWhileBusy } from "./busy-files.ts";
import { requireGeneration } from "./folders.ts";
import {
  type Alert,
  type Answer,
  type Credentials,
  type FileTask,
  type Formats,
  locks,
  type Names,
  type Notice,
  type Order,
  type Prepare,
  type Question,
  release,
} from "./protocol.ts";

const embeddedModule = /* @__PURE__ */ kept(() =>
  compile(new URL("./chatkeep-sealed.wasm", import.meta.url)),
);

/** The compiled modules, which a page keeps so that it can take a store over without the network. */
export class Modules {
  readonly sqlite = kept(() => compile(new URL("./sqlite3.wasm", import.meta.url)));
  readonly chatkeep = kept(() => compile(new URL("./chatkeep.wasm", import.meta.url)));
  /** `chatkeep` with other tools' formats too. It is fetched only when a call needs one of them. */
  readonly formats = kept(() => compileFormats(this.chatkeep));

  /** An encrypted store has one module that is all three. */
  constructor(encrypted = false) {
    if (encrypted) this.sqlite = this.chatkeep = embeddedModule;
  }

  /** Resolves with whether the two that open a store could be loaded. */
  async load(): Promise<boolean> {
    const results = await Promise.allSettled([this.sqlite(), this.chatkeep()]);
    return results.every(({ status }) => status === "fulfilled");
  }
}

/** Has a file task done by a worker of its own. */
export async function send<Result>(fileTask: FileTask): Promise<Result> {
  const worker = new StoreWorker("", () => {}, true);
  try {
    return (await worker.order({
      op: "errand",
      release,
      sqlite: await embeddedModule(),
      ...fileTask,
    })) as Result;
  } finally {
    worker.stop();
  }
}

/** Remembers a success, and tries again after a failure. */
function kept<Result>(make: () => Promise<Result>): () => Promise<Result> {
  let result: Promise<Result> | undefined;
  return () => {
    result ??= make().catch((error) => {
      result = undefined;
      throw error;
    });
    return result;
  };
}

/** The page's end of its dedicated worker, which waits until it is told to open the store. */
export class StoreWorker {
  readonly #worker: Worker;
  readonly #client: string;
  #modules?: Modules;
  #answered?: (answer: Answer) => void;
  #lostFiles?: () => void;
  #fail!: (reason: Error) => void;
  /** Rejects once the worker has stopped, with the reason. */
  readonly stopped = new Promise<never>((_, reject) => {
    this.#fail = reject;
  });

  constructor(client: string, receive: (notice: Notice) => void, encrypted = false) {
    // Bundlers find a worker's script only when it is spelled out like this.
    this.#worker = encrypted
      ? new Worker(new URL("./chatkeep-sealed.js", import.meta.url), { type: "module" })
      : new Worker(new URL("./chatkeep-worker.js", import.meta.url), { type: "module" });
    const script = encrypted ? "chatkeep-sealed.js" : "chatkeep-worker.js";
    this.#client = client;
    this.stopped.catch(() => this.#worker.terminate());
    this.#worker.onmessage = ({ data }: MessageEvent<Notice | Alert>) => {
      if ("alert" in data) this.#onAlert(data);
      else if ("id" in data && data.id === orderId) this.#answered?.(data);
      else receive(data);
    };
    this.#worker.onerror = ({ message }) =>
      this.#fail(unavailable(`the store's worker failed: ${message ?? `${script} did not load`}`));
  }

  /** Mounts the file while the larger module compiles and starts, and the term begins. Without `names` it is in memory. */
  async open(
    modules: Modules,
    begun: string | Promise<string>,
    names?: Names,
    credentials?: Credentials,
  ): Promise<void> {
    this.#modules = modules;
    const ready = Promise.all([modules.sqlite(), names && admit(names, credentials)]);
    const mounted = ready.then(([sqlite]) =>
      this.order({ op: "mount", release, names, sqlite, credentials }),
    );
    const prepared = Promise.all([modules.chatkeep(), ready]).then(([module]) => {
      this.#worker.postMessage({ op: "prepare", module } satisfies Prepare);
      return module;
    });
    const [module, term] = await Promise.race([Promise.all([prepared, begun, mounted]), this.stopped]);
    await this.order({ op: "open", module, term });
  }

  /** Resolves when the browser next closes the store's files under the worker, and rejects if that stops first. */
  filesLost(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#lostFiles = resolve;
      this.stopped.catch(reject);
    });
  }

  post(question: Question<Order> | Question): void {
    this.#worker.postMessage(question);
  }

  async close(): Promise<void> {
    await this.order({ op: "close" }).finally(() => this.stop());
  }

  /** Ends the worker at once, which to the file is a crash. */
  stop(): void {
    this.#worker.terminate();
    this.#fail(unavailable("the store's worker has stopped"));
  }

  async order(order: Order): Promise<unknown> {
    const answer = new Promise<Answer>((resolve) => {
      this.#answered = resolve;
    });
    this.post({ ...order, client: this.#client, id: orderId });
    const step = await Promise.race([answer, this.stopped]);
    requireSuccess(step);
    return step.result;
  }

  #onAlert({ alert }: Alert): void {
    if (alert === "lost_files") this.#lostFiles?.();
    else void this.#sendFormats();
  }

  async #sendFormats(): Promise<void> {
    const reply: Formats = { op: "formats" };
    try {
      reply.module = await this.#modules?.formats();
    } catch (error) {
      reply.failure = messageOf(error);
    }
    this.#worker.postMessage(reply);
  }
}

/** Checks that the credentials are for the store as it is now, and clears away a generation that a crash cut short. */
function admit(names: Names, credentials?: Credentials): Promise<void> {
  return retryWhileBusy(names.store, async () => {
    await navigator.locks.request(locks.files(names), { ifAvailable: true }, (held) =>
      requireGeneration(names.store, credentials?.generation, held !== null),
    );
  });
}

/** Orders go one at a time, under an id that no call has. */
const orderId = 0;

/**
 * By the time of its first use the site may have another release, whose module could migrate the store under
 * this page. The browser's cache may also still have that of an earlier one.
 */
async function compileFormats(first: () => Promise<WebAssembly.Module>): Promise<WebAssembly.Module> {
  const url = new URL("./chatkeep-formats.wasm", import.meta.url);
  for (const cache of ["default", "reload"] as const) {
    const module = await compile(url, cache);
    if (buildOf(module) === buildOf(await first())) return module;
  }
  throw unavailable(`${url} is not of this page's release, ${release}; reload the page, or update the file`);
}

/** build.sh makes the release a module's build id. */
function buildOf(module: WebAssembly.Module): string {
  return new TextDecoder().decode(WebAssembly.Module.customSections(module, "go:buildid")[0]);
}

async function compile(url: URL, cache?: RequestCache): Promise<WebAssembly.Module> {
  try {
    const response = await fetch(url, { cache });
    if (!response.ok) throw new Error(`status ${response.status}`);
    // Only a response of this type can be compiled as it arrives, and from the browser's code cache.
    return response.headers.get("Content-Type") === "application/wasm"
      ? await WebAssembly.compileStreaming(response)
      : await WebAssembly.compile(await response.arrayBuffer());
  } catch (cause) {
    throw unavailable(`cannot load ${url}: ${cause}`, cause);
  }
}
