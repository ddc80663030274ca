import { type Bytes, bytesOf, type Call, textOf } from "../wasm/call.ts";
import { ChatkeepError, toChatkeepError } from "../wasm/error.ts";
import { free, largeBytes } from "./buffers.ts";
import { query } from "./paths.ts";
import { type Hub, NoAnswer, Refusal } from "./sync-hub.ts";
import type { SyncState, SyncStatus } from "./sync-types.ts";
import type { Transport } from "./transport.ts";
import type { BlockedSession } from "./types.ts";

/** The pause when the store itself gives no plan, as when it is across a network that is down. */
const noPlanMs = 2000;
const newline = 10;

/** What a sync has done: how many messages went each way, and what became of how many sessions here. */
export type Counts = Pick<SyncStatus, "pushed" | "pulled" | "trashed" | "held" | "erased">;

export const noCounts: Counts = { pushed: 0, pulled: 0, trashed: 0, held: 0, erased: 0 };

/** Adds what was done since. A report from a tab of an older release lacks some of the counts. */
export function addCounts(sum: Counts, more: Partial<Counts>): Counts {
  const names = Object.keys(noCounts) as (keyof Counts)[];
  return Object.fromEntries(names.map((name) => [name, sum[name] + (more[name] ?? 0)])) as Counts;
}

/** What the driver tells every tab. It crosses between releases, so it may be added to but never changed. */
export interface Report extends Partial<Counts> {
  url: string;
  /** The sync has a key. */
  encrypted?: boolean;
  state: SyncState;
  error?: Pick<ChatkeepError, "status" | "code" | "message">;
  blocked?: BlockedSession[];
  /** No timer will try again. */
  halted?: boolean;
  /** In Unix milliseconds. */
  retryAt: number;
}

interface Backlog {
  pending: boolean;
  streaming: boolean;
  blocked: BlockedSession[];
}

interface Progress extends Counts {
  done: boolean;
  blocked: number;
  streaming: boolean;
  hub_position: number;
  ahead?: boolean;
}

/** See Plan in internal/retry. */
interface Plan {
  state: string;
  action: "begin" | "continue" | "refresh" | "wait" | "stop";
  status: Exclude<SyncState, "stopped"> | "blocked";
  wait_ms: number;
  retry_after_ms: number;
  greet: boolean;
  consent: boolean;
  listen: boolean;
}

type SyncEvent = { type: "changed" | "announced" | "woke" | "asked" | "replied" | "failed" } & Record<
  string,
  unknown
>;

/** Asks a store what the hub has yet to acknowledge. */
export async function backlog(store: Transport): Promise<Backlog> {
  return JSON.parse(await ask(store, { method: "GET", target: "/api/sync" }));
}

/**
 * Carries a store's requests to the hub and the replies back, until the signal. It decides nothing: it tells
 * the store's sync policy (internal/retry) what has happened, and does what the plan says.
 */
export class SyncDriver {
  readonly #store: Transport;
  readonly #hub: Hub;
  readonly #signal: AbortSignal;
  readonly #report: (report: Report) => void;
  /** The policy's state, when it was given, and what has happened since. */
  #state?: string;
  #plannedAt = 0;
  #events: SyncEvent[] = [];
  #written = false;
  #token = "";
  /** The reply to a request that was sent while the store took the one before. */
  #ahead?: Promise<Bytes>;
  /** What the next report will say. `#counts` is unset while there is nothing new to report. */
  #counts?: Counts;
  #error?: ChatkeepError;
  #blocked: BlockedSession[] = [];
  /** Calls of {@link now}: those that wait for an attempt to begin, and for the current one to end. */
  #waiting: (() => void)[] = [];
  #served: (() => void)[] = [];
  #unwatch?: () => void;
  #wake?: () => void;

  constructor(store: Transport, hub: Hub, signal: AbortSignal, report: (report: Report) => void) {
    this.#store = store;
    this.#hub = hub;
    this.#signal = signal;
    this.#report = report;
    signal.addEventListener("abort", () => {
      this.#listen(false);
      this.#wake?.();
      resolveAll(this.#served, this.#waiting);
    });
    queueMicrotask(() => this.#run()); // after its maker has said whether there is consent
  }

  /** Notes that the store may have changed. */
  written(): void {
    this.#written = true;
    this.#wake?.();
  }

  /** Notes that the network or the user has come back. */
  woke(): void {
    this.#push({ type: "woke" });
  }

  /** Resolves when an attempt that began after this call has ended, or at once if the hub has asked for a pause. */
  now(consent: boolean): Promise<void> {
    this.#push({ type: "asked", consent });
    if (this.#hub.retryAt > Date.now()) return Promise.resolve();
    this.#tell("syncing");
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** An event replaces the last of its type, so that few pile up behind a slow exchange. Flags that were set stay set. */
  #push(event: SyncEvent): void {
    const same = this.#events.find(({ type }) => type === event.type);
    const flags = Object.entries(same ?? {}).filter(([, value]) => value === true);
    this.#events = [
      ...this.#events.filter((other) => other !== same),
      { ...event, ...Object.fromEntries(flags) },
    ];
    this.#wake?.();
  }

  async #run(): Promise<void> {
    while (!this.#signal.aborted) {
      const asking = this.#waiting.length;
      const plan = await this.#plan();
      if (this.#signal.aborted) return;
      if (!plan) {
        resolveAll(this.#served, this.#waiting.splice(0, asking));
        await this.#sleep(noPlanMs);
        continue;
      }
      this.#listen(plan.listen);
      this.#show(plan, this.#waiting.length > asking);
      if (plan.action === "begin") {
        resolveAll(this.#served);
        this.#served = this.#waiting.splice(0, asking);
      }
      if (plan.action === "wait" || plan.action === "stop") {
        resolveAll(this.#served, this.#waiting.splice(0, asking));
        if (this.#written) await this.#try(() => this.#check());
        else await this.#sleep(plan.action === "wait" ? plan.wait_ms : undefined);
      } else {
        await this.#try(() => this.#exchange(plan));
      }
    }
  }

  /** If the store gives no plan, that is reported, and the policy starts afresh. */
  async #plan(): Promise<Plan | undefined> {
    const now = Date.now();
    const events = JSON.stringify(this.#events.splice(0));
    const parameters = this.#state
      ? { state: this.#state, elapsed_ms: now - this.#plannedAt }
      : { can_refresh: this.#hub.canRefresh, retry_after_ms: this.#hub.retryAt - now };
    try {
      const target = `/api/sync/plan${query({ ...parameters, events })}`;
      const plan: Plan = JSON.parse(await ask(this.#store, { method: "GET", target }));
      [this.#state, this.#plannedAt] = [plan.state, now];
      if (plan.retry_after_ms > 0) this.#hub.retryAt = Math.max(this.#hub.retryAt, now + plan.retry_after_ms);
      return plan;
    } catch (error) {
      this.#state = undefined;
      this.#listen(false);
      this.#tell("error", { ...this.#counts, error: describe(toChatkeepError(error)) });
      this.#counts = undefined;
      return undefined;
    }
  }

  /** Sleeps until the next event, and at most for `ms`. */
  async #sleep(ms?: number): Promise<void> {
    if (this.#events.length > 0 || this.#signal.aborted) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      if (ms !== undefined) timer = setTimeout(resolve, ms);
    });
    clearTimeout(timer);
  }

  /** Runs a step, and makes its failure an event. */
  async #try(step: () => Promise<void>): Promise<void> {
    try {
      await step();
    } catch (thrown) {
      const error = toChatkeepError(thrown);
      const { status, code } = error;
      const retry_after_ms = error instanceof Refusal ? error.retryAfterMs : 0;
      this.#error = error;
      this.#push({ type: "failed", status, code, no_answer: error instanceof NoAnswer, retry_after_ms });
    }
    this.#counts ??= noCounts;
  }

  async #check(): Promise<void> {
    this.#written = false;
    const { pending, streaming, blocked } = await backlog(this.#store);
    this.#blocked = blocked;
    this.#push({ type: "changed", pending, streaming, blocked: blocked.length });
  }

  async #exchange({ action, greet, consent }: Plan): Promise<void> {
    const [previous, ahead] = [this.#token, this.#ahead];
    this.#ahead = undefined;
    if (action !== "continue") this.#token = await this.#hub.token(action === "refresh");
    this.#signal.throwIfAborted();
    // A new token may be another account's.
    greet ||= this.#token !== previous;
    const goesOn = action === "continue" && !greet && !consent;
    const reply = await (goesOn && ahead ? ahead : this.#request(greet, consent));
    this.#signal.throwIfAborted();
    const request = await this.#requestAfter(reply);
    const next = request && this.#hub.exchange(request, this.#token, this.#signal);
    next?.catch(() => {}); // it may turn out not to be needed
    const call = { method: "POST", target: "/api/sync/reply", body: reply };
    const progress: Progress = JSON.parse(await ask(this.#store, call));
    free(reply.buffer);
    if (progress.ahead) this.#ahead = next;
    this.#counts = addCounts(noCounts, progress);
    this.#blocked = progress.done && progress.blocked > 0 ? (await backlog(this.#store)).blocked : [];
    this.#push({ type: "replied", ...progress, blocked: this.#blocked.length });
  }

  async #request(greet: boolean, consent: boolean): Promise<Bytes> {
    const body = JSON.stringify({ url: this.#hub.url, consent, greet, ...this.#hub.encryption });
    const request = await askBytes(this.#store, { method: "POST", target: "/api/sync/request", body });
    return this.#hub.exchange(request, this.#token, this.#signal);
  }

  /** Gives the request to send while the store takes a large reply, if it has one. An older store has no such route. */
  async #requestAfter(reply: Bytes): Promise<Bytes | undefined> {
    if (reply.length < largeBytes) return;
    const body = reply.slice(0, reply.indexOf(newline) + 1);
    const request = await askBytes(this.#store, { method: "POST", target: "/api/sync/ahead", body }).catch(
      () => {},
    );
    return request?.length ? request : undefined;
  }

  #listen(on: boolean): void {
    if (on) {
      this.#unwatch ??= this.#hub.watch(({ position, all }) =>
        this.#push({ type: "announced", position, all }),
      );
    } else {
      this.#unwatch?.();
      this.#unwatch = undefined;
    }
  }

  /** Reports the outcome of the last step. `outdated` says that {@link now} was called while the plan was made. */
  #show({ status, action }: Plan, outdated: boolean): void {
    const counts = this.#counts;
    this.#counts = undefined;
    if (!counts) return;
    if (outdated || status === "syncing") {
      this.#tell("syncing", counts);
    } else if (action === "continue" || action === "refresh") {
      return; // the status is that of the last attempt, until this one ends
    } else if (status === "synced") {
      this.#tell("synced", counts);
    } else if (status === "blocked") {
      const blocked = this.#blocked;
      const [{ session_id, reason }] = blocked;
      const message = `everything has synced but ${blocked.length} of the sessions; "${session_id}" is blocked on ${reason}`;
      this.#tell("error", { ...counts, blocked, error: { status: 503, code: "blocked", message } });
    } else {
      this.#tell(status, {
        ...counts,
        error: this.#error && describe(this.#error),
        halted: action === "stop",
      });
    }
  }

  #tell(state: SyncState, news?: Partial<Report>): void {
    if (this.#signal.aborted) return;
    const { url, encryption, retryAt } = this.#hub;
    this.#report({ url, encrypted: !!encryption.key, state, ...noCounts, retryAt, ...news });
  }
}

function describe({ status, code, message }: ChatkeepError): Report["error"] {
  return { status, code, message };
}

/** Empties the lists. */
function resolveAll(...lists: (() => void)[][]): void {
  for (const resolve of lists.flatMap((list) => list.splice(0))) resolve();
}

async function askBytes(store: Transport, call: Call): Promise<Bytes> {
  const reply = await store.send(call);
  if (reply.status !== 200) throw ChatkeepError.fromReply(reply.status, await textOf(reply));
  const { body } = reply;
  return body instanceof ReadableStream
    ? new Uint8Array(await new Response(body).arrayBuffer())
    : bytesOf(body);
}

async function ask(store: Transport, call: Call): Promise<string> {
  return new TextDecoder().decode(await askBytes(store, call));
}
