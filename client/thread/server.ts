import { type Call, failureStep, type Step } from "../../wasm/call.ts";
import { messageOf, unavailable } from "../../wasm/error.ts";
import type { LocalStore, Runtime } from "../../wasm/store.ts";
import { free } from "../buffers.ts";
import type { Notice, Question } from "../protocol.ts";
import type { Change } from "../types.ts";
import { readable } from "./files.ts";

/** A page that uses the store: the worker's own, or another tab. */
export class Client {
  readonly notify: (notice: Notice) => void;
  /** Each of its long replies, by its own number: the store's number, and the call that began it. */
  readonly jobs = new Map<number, { job: number; call: Call }>();
  gone = false;

  constructor(notify: (notice: Notice) => void) {
    this.notify = notify;
  }
}

export const done = (): Step => ({ status: 200, contentType: "", body: new Uint8Array(), more: false });

/** Whether chatkeep.wasm has refused a call for a format that it leaves out. See formats.ErrOmitted. */
const lacksFormat = ({ status }: Step) => status === 501;
const longestTimerMs = 2 ** 31 - 1;
const decoder = new TextDecoder();

/** Serves an open store to its clients. There is one for all tabs, so what must run once runs here. */
export class Server {
  readonly #store: LocalStore;
  readonly #listeners = new Set<Client>();
  /** What the listeners have heard up to. It is unknown while the store gives no answer, as a closed one does. */
  #position?: number;
  /** Gives the module that has every format, if the store began on one that lacks some. */
  readonly #formats?: () => Promise<Runtime>;
  /** The one move to that module. A failed one is tried again by the next call that needs it. */
  #moving?: Promise<void>;
  /** The work that waits, in order, while the server is paused. */
  #held?: (() => void)[];
  #stopped = false;
  #lastJob = 0;
  #scheduled = 0;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(store: LocalStore, formats?: () => Promise<Runtime>) {
    this.#store = store;
    this.#formats = formats;
    store.open();
    this.tend();
  }

  answer(client: Client, question: Question): void {
    this.#reply(client, question, () => this.#execute(client, question));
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
  disconnect(id: string, client: Client): void {
    client.gone = true;
    this.#listeners.delete(client);
    this.request("POST", `/api/clients/${encodeURIComponent(id)}/detach`);
    this.announce();
    this.#schedule();
    for (const { job } of client.jobs.values()) this.#store.abandon(job);
  }

  /** Holds back every answer, that of the call under way too, and starts no other call until `resume`. */
  pause(): void {
    this.#held ??= [];
  }

  resume(): void {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const work of held) this.#whenRunning(work);
  }

  /** Stops answering for good, and leaves the store as it is. */
  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  close(): void {
    this.stop();
    this.#store.close();
  }

  #whenRunning(work: () => void): void {
    if (this.#held) this.#held.push(work);
    else if (!this.#stopped) work();
  }

  /** Answers a question with what `act` gives. If that is nothing, the answer comes later. */
  #reply(client: Client, question: Question, act: () => Step | undefined): void {
    this.#whenRunning(() => {
      if (client.gone) return;
      let step: Step | undefined;
      try {
        step = act();
      } catch (error) {
        step = failureStep(error);
      }
      this.#whenRunning(() => this.#deliver(client, question, step));
    });
  }

  #deliver(client: Client, question: Question, step?: Step): void {
    if (step && !client.gone) client.notify({ ...step, id: question.id });
    if (question.op === "call" ? question.call.method !== "GET" : question.op === "next") this.announce();
    this.#schedule();
  }

  #execute(client: Client, question: Question): Step | undefined {
    switch (question.op) {
      case "call": {
        const step = this.#call(client, question.id, question.call);
        if (lacksFormat(step)) return this.#callWithFormats(client, question, question.call);
        const { target, body } = question.call;
        if (target === "/api/sync/reply" && body instanceof Uint8Array) free(body.buffer); // a pull has many
        return step;
      }
      case "next": {
        const running = client.jobs.get(question.job);
        const step = this.#store.next(running?.job ?? 0);
        if (!step.more) client.jobs.delete(question.job);
        // A file can begin as a backup and go on in another format.
        return running && lacksFormat(step) ? this.#callWithFormats(client, question, running.call) : step;
      }
      case "abandon":
        this.#store.abandon(client.jobs.get(question.job)?.job ?? 0);
        client.jobs.delete(question.job);
        return done();
      case "listen":
        this.#listeners.delete(client);
        if (!question.on) return done();
        if (this.#listeners.size === 0)
          this.#position = this.request<Change>("GET", "/api/changes")?.position;
        this.#listeners.add(client);
        client.notify({ change: { position: this.#position ?? 0, sessions: [], all: true } });
        return done();
    }
  }

  /** Starts a call again once the store has every format. Other calls are served meanwhile. */
  #callWithFormats(client: Client, question: Question, call: Call): undefined {
    const id = question.op === "next" ? question.job : question.id;
    this.#moving ??= this.#moveToFormats();
    this.#moving.then(
      () => this.#reply(client, question, () => this.#call(client, id, call)),
      (error) => {
        this.#moving = undefined;
        const detail = `this format needs chatkeep-formats.wasm, which is downloaded at its first use: ${messageOf(error)}`;
        this.#reply(client, question, () => failureStep(unavailable(detail)));
      },
    );
  }

  async #moveToFormats(): Promise<void> {
    if (this.#formats) this.#store.moveTo(await this.#formats());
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
    if (step.more) client.jobs.set(id, { job, call });
    return step;
  }

  /** Tells the listeners what has changed. A host whose file other processes share calls this and `tend` now and then. */
  announce(): void {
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

  tend(): void {
    this.#scheduled = 0;
    clearTimeout(this.#timer);
    this.#store.tend();
    this.announce();
    this.#schedule();
  }

  #schedule(): void {
    const { due } = this.#store;
    if (due === this.#scheduled) return;
    this.#scheduled = due;
    clearTimeout(this.#timer);
    if (due !== 0)
      this.#timer = setTimeout(() => this.tend(), Math.min(Math.max(due - Date.now(), 0), longestTimerMs));
  }
}
