import { requireSuccess, type Step } from "./call.ts";
import { ChatkeepError, unavailable } from "./error.ts";
import { Instance, type LocalCall, type LocalFile } from "./instance.ts";
import type { Engine } from "./wire.ts";

/** The same as Timeout in internal/streams. */
const idleMs = 30_000;

/** Keeps one healthy instance of the module for all the stores of a thread. */
export class Runtime {
  readonly #module: WebAssembly.Module;
  readonly #maxBytes: number;
  readonly #ceiling?: number;
  #instance?: Instance;
  #usedAt = 0;
  /** The long replies that are under way in it, by name, so that those of a dropped store hold no memory. */
  readonly jobs = new Set<string>();

  /**
   * Go's memory never shrinks, so an instance that a large call grows past `maxBytes` is replaced.
   * With a `ceiling`, that waits until it is idle, and a call that would grow it past the ceiling is refused.
   */
  constructor(module: WebAssembly.Module, maxBytes: number, ceiling?: number) {
    this.#ceiling = ceiling;
    this.#module = module;
    this.#maxBytes = maxBytes;
  }

  get instance(): Instance {
    this.dropIfWorn();
    this.#instance ??= new Instance(this.#module, 0.6 * this.#maxBytes, this.#ceiling);
    this.#usedAt = Date.now();
    return this.#instance;
  }

  /** Makes the instance ahead of its first use, which reports any failure. */
  start(): void {
    try {
      void this.instance;
    } catch {
      // The first use tries again.
    }
  }

  dropIfWorn(): void {
    const instance = this.#instance;
    // A job would keep it alive beside the next, and a reply that is streaming would go on as a new revision.
    const inUse = this.#ceiling !== undefined && (this.jobs.size > 0 || Date.now() - this.#usedAt < idleMs);
    if (instance && (instance.crashed || (instance.memoryBytes > this.#maxBytes && !inUse))) {
      this.#instance = undefined;
      this.jobs.clear();
    }
  }

  /** Whether a call that starts now has nearly all the memory to itself. */
  get roomy(): boolean {
    return (this.#instance?.memoryBytes ?? 0) <= this.#maxBytes / 2;
  }
}

/** A long reply that is under way. It keeps its instance alive. */
interface Job {
  runtime: Runtime;
  instance: Instance;
  engine: Engine;
  file?: LocalFile;
  /** It began with nearly all the memory to itself. */
  roomy: boolean;
}

let lastId = 0;

/**
 * Frees the module's half of a store that was dropped unclosed, as an evicted Durable Object's is. A Worker with a
 * compatibility date before 2025-05-05 has no weak references. There it is freed when the instance is replaced.
 */
const orphans =
  typeof FinalizationRegistry === "undefined"
    ? undefined
    : new FinalizationRegistry<() => void>((release) => release());

/**
 * One database, served by the module. It opens on first use, and again after its instance has been
 * replaced. Every method is synchronous, and throws a ChatkeepError when it has no reply.
 */
export class LocalStore {
  #runtime: Runtime;
  readonly #connect: () => Engine;
  readonly #id = ++lastId;
  readonly #jobs = new Map<number, Job>();
  /** Weak, so that an idle store does not hold on to an instance that was replaced. */
  #engines = new WeakMap<Instance, Engine>();
  #engine?: Engine;
  #due = 0;
  #notBefore = 0;

  constructor(runtime: Runtime, connect: () => Engine) {
    this.#runtime = runtime;
    this.#connect = connect;
  }

  /** When {@link tend} is next due, in Unix milliseconds, or 0 for never. */
  get due(): number {
    return this.#due;
  }

  open(): void {
    this.#run(() => undefined);
  }

  /**
   * Serves all further calls from another module, or throws if that does not start.
   * A job that is under way finishes in the instance that began it.
   */
  moveTo(runtime: Runtime): void {
    void runtime.instance;
    this.#runtime = runtime;
  }

  /** Starts a call. If its step has `more`, it goes on under the caller's number, `job`. */
  call(job: number, call: LocalCall): Step {
    const runtime = this.#runtime;
    const { roomy } = runtime;
    const sent = withBodyAsFile(call);
    let used: Instance | undefined;
    try {
      return this.#run((instance, engine) => {
        used = instance;
        const step = instance.call(engine, this.#id, job, sent);
        if (step.more) {
          this.#jobs.set(job, { runtime, instance, engine, file: sent.file, roomy });
          runtime.jobs.add(`${this.#id} ${job}`);
        }
        return step;
      });
    } catch (error) {
      if (!used?.exhausted) throw error;
      if (roomy) throw needsTooMuchMemory();
      return this.call(job, call); // its transaction was rolled back, and a new instance has more room
    }
  }

  next(job: number): Step {
    const running = this.#jobs.get(job);
    if (!running || running.instance.exhausted)
      throw unavailable("the store was reopened during this call; send it again");
    const step = this.#run((instance, engine) => {
      try {
        return instance.next(engine, this.#id, job, running.file);
      } catch (error) {
        throw instance.exhausted && running.roomy ? needsTooMuchMemory() : error;
      }
    }, running);
    if (step.more) return step;
    this.#forget(job);
    if (running.runtime !== this.#runtime) this.tend(); // the new instance cannot know what the job has made due
    return step;
  }

  /** Gives up a call. It is safe to repeat. */
  abandon(job: number): void {
    const running = this.#jobs.get(job);
    if (running && !running.instance.crashed) running.instance.abandon(running.engine, this.#id, job);
    this.#forget(job);
  }

  #forget(job: number): void {
    const running = this.#jobs.get(job);
    this.#jobs.delete(job);
    running?.runtime.jobs.delete(`${this.#id} ${job}`);
  }

  /** Runs the upkeep that is due. A failure is reported, and tried again a minute later. */
  tend(report = (error: unknown) => console.error("chatkeep: maintenance failed:", error)): void {
    try {
      requireSuccess(this.#run((instance, engine) => instance.tend(engine, this.#id)));
    } catch (error) {
      report(error);
      this.#notBefore = Date.now() + 60_000;
      this.#due = this.#notBefore;
    }
  }

  /** Releases the database, which rolls back whatever a crash has left unfinished. */
  close(): void {
    this.#release();
  }

  /** Has the module close its own connection, if the store is open. */
  protected disconnect(): void {
    if (this.#engine) this.#use((instance, engine) => instance.close(this.#id, engine));
  }

  #release(): void {
    this.#jobs.clear();
    this.#engine?.close();
    this.#engine = undefined;
    this.#engines = new WeakMap();
  }

  #run<Result>(action: (instance: Instance, engine: Engine) => Result, job?: Job): Result {
    return this.#use((instance, engine) => {
      const result = action(instance, engine);
      const due = instance.nextDue(engine, this.#id);
      this.#due = due && Math.max(due, this.#notBefore);
      return result;
    }, job);
  }

  #use<Result>(action: (instance: Instance, engine: Engine) => Result, job?: Job): Result {
    const running = job ?? this.#liveJobs().find(({ runtime }) => runtime === this.#runtime);
    const instance = running?.instance ?? this.#runtime.instance;
    try {
      return action(instance, this.#engines.get(instance) ?? this.#openIn(instance));
    } finally {
      if (instance.crashed) this.#jobs.clear(); // their connection may be in the middle of a transaction
      this.#runtime.dropIfWorn();
    }
  }

  #liveJobs(): Job[] {
    return [...this.#jobs.values()].filter(({ instance }) => !instance.crashed);
  }

  /** Jobs that began before a move keep the connection open. No transaction spans two steps, so it can be shared. */
  #openIn(instance: Instance): Engine {
    const shared = this.#liveJobs()[0]?.engine;
    if (!shared) this.#release();
    const engine = shared ?? this.#connect();
    this.#engine = engine;
    requireSuccess(instance.open(engine, this.#id));
    this.#engines.set(instance, engine);
    orphans?.register(this, releaser(new WeakRef(instance), this.#id));
    return engine;
  }
}

/** Lets an import read its body in pieces, so that the module holds no copy. */
function withBodyAsFile(call: LocalCall): LocalCall {
  const { body } = call;
  if (!(body instanceof Uint8Array) || !call.target.startsWith("/api/import")) return call;
  const read: LocalFile["read"] = (into, offset) => into.set(body.subarray(offset, offset + into.length));
  return { ...call, body: undefined, file: { size: body.length, read } };
}

function needsTooMuchMemory(): ChatkeepError {
  const detail =
    "this call needs more memory than the server has for one; send or ask for less at once. " +
    'An import keeps the sessions that it has stored, and "chatkeep import --url" sends a file in parts';
  return new ChatkeepError(413, "too_large", detail);
}

function releaser(reference: WeakRef<Instance>, store: number): () => void {
  return () => {
    const instance = reference.deref();
    if (instance && !instance.crashed) instance.close(store);
  };
}
