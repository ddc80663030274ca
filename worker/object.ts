import { DurableObject } from "cloudflare:workers";
import module from "../dist/site/chatkeep.wasm";
import { failureStep, follow, type Reply, type Step, toResponse } from "../wasm/call.ts";
import type { LocalCall } from "../wasm/instance.ts";
import { LocalStore, Runtime } from "../wasm/store.ts";
import { DurableEngine } from "./engine.ts";

/** Half of the 128 MB that all the objects of an isolate share. */
const runtime = new Runtime(module, 64 << 20);

/** One store. It trusts its callers: the front Worker has checked who they are and how much they send. */
export class ChatStore<Env = unknown> extends DurableObject<Env> {
  readonly #store = new LocalStore(runtime, () => new DurableEngine(this.ctx.storage));
  #lastJob = 0;
  /** When the alarm is set for, or 0. */
  #alarm = 0;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    ctx.blockConcurrencyWhile(async () => {
      this.#alarm = (await ctx.storage.getAlarm()) ?? 0;
      this.#store.tend();
    });
  }

  override async fetch(request: Request): Promise<Response> {
    try {
      const { pathname, search } = new URL(request.url);
      const key = request.headers.get("Idempotency-Key") ?? undefined;
      const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
      return toResponse(await this.send({ method: request.method, target: pathname + search, key, body }));
    } catch (error) {
      return toResponse(failureStep(error));
    }
  }

  /** Serves a call without HTTP: over RPC, or from a subclass. */
  async send(call: LocalCall): Promise<Reply> {
    const job = ++this.#lastJob;
    const first = this.#armAfter(this.#store.call(job, call));
    if (!first.more) return first;
    return follow(first, {
      next: async () => {
        await scheduler.wait(0); // lets other requests in, and the writes so far out
        return this.#armAfter(this.#store.next(job));
      },
      abandon: () => this.#store.abandon(job),
    });
  }

  override async alarm(): Promise<void> {
    this.#alarm = 0;
    this.#store.tend();
    this.#arm();
  }

  #armAfter(step: Step): Step {
    this.#arm();
    return step;
  }

  // Setting an alarm is billed as a write, so one that is merely early is left to ring.
  // The platform holds back the reply until the change is durable, so there is nothing to await.
  #arm(): void {
    const { due } = this.#store;
    if (due === 0 && this.#alarm !== 0) void this.ctx.storage.deleteAlarm();
    else if (due !== 0 && (this.#alarm === 0 || due < this.#alarm)) void this.ctx.storage.setAlarm(due);
    else return;
    this.#alarm = due;
  }
}
