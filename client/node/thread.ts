import { MessageChannel, Worker } from "node:worker_threads";
import { type Call, type CallOptions, type Reply, requireSuccess } from "../../wasm/call.ts";
import { type ChatkeepError, messageOf, unavailable } from "../../wasm/error.ts";
import { Caller } from "../caller.ts";
import { newId } from "../id.ts";
import type { Answer, Notice } from "../protocol.ts";
import type { Transport } from "../transport.ts";
import {
  type BlobCall,
  flag,
  nodePrefix,
  type Order,
  type Request,
  raise,
  type Setup,
  type Slice,
} from "./protocol.ts";

/** How long an exiting process waits for the log to be moved into the database. Nothing is lost if it is not. */
const exitWaitMs = 2000;
/** Orders go under an id that no call has. */
const orderId = 0;

interface Member {
  caller: Caller;
  answered?: (answer: Answer) => void;
  failed?: (reason: ChatkeepError) => void;
}

const running = new Set<StoreThread>();
const closeAtExit = () => {
  for (const thread of running) thread.closeNow();
};

/** The app's end of a store's thread. It lasts while it has a client, and keeps the process alive only during a call. */
export class StoreThread {
  readonly #id = crypto.randomUUID().slice(0, 8);
  readonly #worker: Worker;
  readonly #flags = new Int32Array(new SharedArrayBuffer(8));
  readonly #members = new Map<string, Member>();
  readonly #blobs = new Map<number, Blob>();
  #lastBlob = 0;
  #unanswered = 0;
  #clients = 0;
  #failure?: ChatkeepError;
  /** Whether it takes no more clients. */
  ending = false;
  /** Resolves when it has let the file go. */
  readonly ended: Promise<unknown>;

  constructor(path?: string) {
    const { port1: slices, port2 } = new MessageChannel();
    this.#worker = new Worker(new URL("./node-thread.js", import.meta.url), {
      workerData: { id: this.#id, path, slices: port2, flags: this.#flags } satisfies Setup,
      transferList: [port2],
      // The app's options may not suit a thread, as --input-type does not. Node 22 warns of its own SQLite.
      execArgv: ["--disable-warning=ExperimentalWarning"],
      trackUnmanagedFds: process.platform === "win32", // see closeUnlessLocked in plain.ts
    });
    this.ended = new Promise((resolve) => this.#worker.once("exit", resolve));
    this.#worker.on("message", ({ client, notice }) => this.#receive(client, notice));
    this.#worker.on("error", (cause) => this.#fail(`the store's thread failed (${messageOf(cause)})`, cause));
    this.#worker.on("exit", () => this.#fail("the store's thread has stopped"));
    slices.on("message", async ({ blob, start, end }: Slice) => {
      const bytes = await this.#blobs
        .get(blob)
        ?.slice(start, end)
        .arrayBuffer()
        .catch(() => null);
      slices.postMessage(bytes ?? null, bytes ? [bytes] : []);
      raise(this.#flags, flag.sliceSent);
    });
    slices.unref();
    if (running.add(this).size === 1) process.on("exit", closeAtExit);
  }

  /** The thread starts while the module is still being compiled. */
  async join(compiling: Promise<WebAssembly.Module>, passphrase?: string): Promise<Transport> {
    const client = `${nodePrefix}${this.#id}-${newId()}`;
    const caller = new Caller(client);
    this.#members.set(client, { caller });
    this.#clients++;
    try {
      const module = await compiling;
      if (this.#failure) throw this.#failure;
      await this.#order(client, { op: "join", module, passphrase });
    } catch (error) {
      await this.#leave(client);
      throw error;
    }
    caller.link({ kind: "memory", post: (question) => this.#post(question) });
    return {
      client,
      send: (call, options) => this.#send(caller, call, options),
      watch: (onChange) => caller.watch(onChange),
      close: () => {
        caller.close();
        return this.#leave(client);
      },
    };
  }

  /** Blocks, so that a process that never closed its store still leaves one whole file and no lock. */
  closeNow(): void {
    if (this.#unanswered > 0) return; // it may be waiting for this thread
    this.#post({ op: "close", client: "", id: orderId });
    Atomics.wait(this.#flags, flag.closed, 0, exitWaitMs);
  }

  async #send(caller: Caller, call: Call, options?: CallOptions): Promise<Reply> {
    const { body } = call;
    if (!(body instanceof Blob)) return caller.send(call, options);
    if (call.target.split("?")[0] !== "/api/import") {
      return caller.send({ ...call, body: new Uint8Array(await body.arrayBuffer()) }, options);
    }
    const id = ++this.#lastBlob;
    this.#blobs.set(id, body);
    const standIn: BlobCall = { ...call, body: undefined, blob: { id, size: body.size } };
    try {
      return await caller.send(standIn, options);
    } finally {
      this.#blobs.delete(id);
    }
  }

  async #leave(client: string): Promise<void> {
    const last = --this.#clients === 0;
    if (last) this.ending = true;
    try {
      if (!this.#failure) await this.#order(client, { op: last ? "close" : "leave" });
    } finally {
      this.#members.delete(client);
      if (last) await this.#worker.terminate();
    }
  }

  async #order(client: string, order: Order): Promise<void> {
    const answer = new Promise<Answer>((answered, failed) => {
      Object.assign(this.#members.get(client) as Member, { answered, failed });
    });
    this.#post({ ...order, client, id: orderId });
    requireSuccess(await answer);
  }

  #post(request: Request): void {
    this.#worker.postMessage(request);
    if (++this.#unanswered === 1) this.#worker.ref();
  }

  #receive(client: string, notice: Notice): void {
    if ("id" in notice && --this.#unanswered === 0 && !this.ending) this.#worker.unref();
    const member = this.#members.get(client);
    if ("id" in notice && notice.id === orderId) member?.answered?.(notice);
    else member?.caller.receive(notice);
  }

  #fail(detail: string, cause?: unknown): void {
    this.#failure ??= unavailable(`${detail}; open the store again`, cause);
    this.ending = true;
    if (running.delete(this) && running.size === 0) process.off("exit", closeAtExit);
    for (const { caller, failed } of this.#members.values()) {
      caller.close(this.#failure);
      failed?.(this.#failure);
    }
  }
}
