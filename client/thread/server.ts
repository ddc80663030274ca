import { type Call, failureStep, type Step } from "../../wasm/call.ts";
import type { LocalStore } from "../../wasm/store.ts";
import type { Notice, Question } from "../protocol.ts";
import type { Change } from "../types.ts";
import { readable } from "./files.ts";

/** A page that uses the store: the worker's own, or another tab. */
export class Client {
  readonly notify: (notice: Notice) => void;
  /** The store's number for each of its long replies, by its own. */
  readonly jobs = new Map<number, number>();

  constructor(notify: (notice: Notice) => void) {
    this.notify = notify;
  }
}

export const done = (): Step => ({ status: 200, contentType: "", body: new Uint8Array(), more: false });

const longestTimerMs = 2 ** 31 - 1;
const decoder = new TextDecoder();

/** Serves an open store to its clients. There is one for all tabs, so what must run once runs here. */
export class Server {
  readonly #store: LocalStore;
  readonly #listeners = new Set<Client>();
  /** What the listeners have heard up to. It is unknown while the store gives no answer, as a closed one does. */
  #position?: number;
  #lastJob = 0;
  #scheduled = 0;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(store: LocalStore) {
    this.#store = store;
    store.open();
    this.#tend();
  }

  answer(client: Client, question: Question): void {
    let step: Step;
    try {
      step = this.#obey(client, question) ?? done();
    } catch (error) {
      step = failureStep(error);
    }
    client.notify({ ...step, id: question.id });
    if (question.op === "call" ? question.call.method !== "GET" : question.op === "next") this.#announce();
    this.#schedule();
  }

  /** Makes a short call of the server's own, and gives nothing if it fails. */
  request<Result>(method: string, target: string): Result | undefined {
    try {
      const { status, body } = this.#store.call(0, { method, target });
      return status === 200 ? JSON.parse(decoder.decode(body)) : undefined;
    } catch {
      return undefined;
    }
  }

  /** Forgets a client that has gone. If detaching it fails, the next owner tries again. */
  dismiss(id: string, client: Client): void {
    this.#listeners.delete(client);
    this.request("POST", `/api/clients/${encodeURIComponent(id)}/detach`);
    this.#announce();
    this.#schedule();
    for (const job of client.jobs.values()) this.#store.abandon(job);
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#store.close();
  }

  #obey(client: Client, question: Question): Step | undefined {
    switch (question.op) {
      case "call":
        return this.#call(client, question.id, question.call);
      case "next": {
        const step = this.#store.next(client.jobs.get(question.job) ?? 0);
        if (!step.more) client.jobs.delete(question.job);
        return step;
      }
      case "abandon":
        this.#store.abandon(client.jobs.get(question.job) ?? 0);
        client.jobs.delete(question.job);
        return;
      case "listen":
        this.#listeners.delete(client);
        if (!question.on) return;
        if (this.#listeners.size === 0)
          this.#position = this.request<Change>("GET", "/api/changes")?.position;
        this.#listeners.add(client);
        client.notify({ change: { position: this.#position ?? 0, sessions: [], all: true } });
        return;
    }
  }

  #call(client: Client, id: number, call: Call): Step {
    const job = ++this.#lastJob;
    const local = readable(call);
    let step: Step;
    try {
      step = this.#store.call(job, local);
    } catch {
      // The module trapped, perhaps after the commit. Its replacement knows a repeat from a first try.
      step = this.#store.call(job, local);
    }
    if (step.more) client.jobs.set(id, job);
    return step;
  }

  #announce(): void {
    if (this.#listeners.size === 0) return;
    const since = this.#position;
    const news = this.request<Change>(
      "GET",
      since === undefined ? "/api/changes" : `/api/changes?since=${since}`,
    );
    this.#position = news?.position;
    if (this.#position === since) return;
    const change =
      news && since !== undefined ? news : { position: this.#position ?? 0, sessions: [], all: true };
    for (const listener of this.#listeners) listener.notify({ change });
  }

  #tend(): void {
    this.#scheduled = 0;
    this.#store.tend();
    this.#announce();
    this.#schedule();
  }

  #schedule(): void {
    const { due } = this.#store;
    if (due === this.#scheduled) return;
    this.#scheduled = due;
    clearTimeout(this.#timer);
    if (due !== 0)
      this.#timer = setTimeout(() => this.#tend(), Math.min(Math.max(due - Date.now(), 0), longestTimerMs));
  }
}
