import { ChatkeepError, unavailable } from "../wasm/error.ts";
import { Caller } from "./caller.ts";
import { Chatkeep, type Transport } from "./client.ts";
import { newId } from "./id.ts";
import { Tab } from "./tab.ts";
import { Modules, StoreWorker } from "./worker.ts";

export interface OpenOptions {
  /** Keeps the store in this page's memory alone: no other tab sees it, and it ends with the page. */
  memory?: boolean;
  /** Whether to ask the browser not to evict this site's data, for which Firefox prompts. The default is true. */
  persist?: boolean;
}

export interface StorageReport {
  kind: "opfs" | "memory";
  /** Unless it is `granted`, the browser may erase the store to free space. */
  persistence: "granted" | "denied" | "pending" | "not_asked";
  /** The browser's estimates in bytes, for the whole origin. They are null for a store in memory. */
  usage: number | null;
  quota: number | null;
}

/** A store in this browser. */
export class LocalChatkeep extends Chatkeep {
  readonly #memory: boolean;
  #persistence: StorageReport["persistence"] = "not_asked";

  constructor(transport: Transport, { memory = false, persist = true }: OpenOptions) {
    super(transport);
    this.#memory = memory;
    if (!memory && persist && navigator.storage.persist) {
      this.#persistence = "pending"; // a prompt may never be answered
      const answered = () => {
        this.#persistence = "denied"; // a grant is read from the browser, which may revoke it
      };
      navigator.storage.persist().then(answered, answered);
    }
  }

  /** Says where the store is, how safe it is from eviction, and how much room there is. */
  async storage(): Promise<StorageReport> {
    if (this.#memory) return { kind: "memory", persistence: "not_asked", usage: null, quota: null };
    const { usage = null, quota = null } = (await navigator.storage.estimate?.()) ?? {};
    const persistence = (await navigator.storage.persisted()) ? "granted" : this.#persistence;
    return { kind: "opfs", persistence, usage, quota };
  }
}

/** Opens the store of this name in this browser, and creates it the first time. Any number of tabs may. */
export async function open(name = "default", options: OpenOptions = {}): Promise<LocalChatkeep> {
  if (typeof name !== "string" || !/^[\w.-]{1,100}$/.test(name)) {
    throw invalid(`a store's name is 1 to 100 letters, digits, "_", "." or "-", not ${JSON.stringify(name)}`);
  }
  // Ignoring an option could leave in the clear what an app believes to be encrypted.
  for (const [option, value] of Object.entries(options)) {
    if (option !== "memory" && option !== "persist") throw invalid(`open has no option "${option}"`);
    if (typeof (value ?? false) !== "boolean") throw invalid(`the option "${option}" is true or false`);
  }
  if (!globalThis.Worker) throw unavailable("open needs a browser; elsewhere, use connect");
  if (options.memory) return new LocalChatkeep(await inMemory(), options);
  if (!navigator.locks || !navigator.storage?.getDirectory) {
    throw unavailable(
      "open needs a browser with OPFS, on https or localhost; { memory: true } gives a store that ends with the page",
    );
  }
  return new LocalChatkeep(await Tab.open({ store: name, channel: name }), options);
}

async function inMemory(): Promise<Transport> {
  const client = newId();
  const caller = new Caller(client);
  const worker = new StoreWorker(client, (notice) => caller.receive(notice));
  worker.stopped.catch((reason) => caller.close(reason));
  try {
    await worker.open(new Modules(), client);
  } catch (error) {
    worker.stop();
    throw error;
  }
  caller.link({ kind: "memory", post: (question) => worker.post(question) });
  return {
    client,
    send: (call, options) => caller.send(call, options),
    watch: (onChange) => caller.watch(onChange),
    async close() {
      caller.close();
      worker.stop();
    },
  };
}

function invalid(detail: string): ChatkeepError {
  return new ChatkeepError(400, "invalid", detail);
}
