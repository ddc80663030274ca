import { DurableObject } from "cloudflare:workers";
import module from "../dist/site/chatkeep-formats.wasm";
import { follow, type Reply, requireSuccess, type Step, toResponse } from "../wasm/call.ts";
import { ChatkeepError } from "../wasm/error.ts";
import type { LocalCall } from "../wasm/instance.ts";
import { LocalStore, Runtime } from "../wasm/store.ts";
import { type Access, quotaOf } from "./access.ts";
import { Account } from "./account.ts";
import { BackupFolder } from "./backup-folder.ts";
import type { ExportSteps } from "./backup-upload.ts";
import { Backups } from "./backups.ts";
import { free, readBody, sendSlowly } from "./body.ts";
import { callerOf } from "./caller.ts";
import { addSubject, readSubjects } from "./directory.ts";
import { DurableEngine } from "./engine.ts";
import type { Bindings, RestoreOptions } from "./env.ts";
import { type Failure, report, routeOf } from "./failures.ts";
import { Feed, wantsFeed } from "./feed.ts";
import { spendRequest } from "./rate.ts";
import { refusal } from "./refusal.ts";
import { attempt, errorIn, type JsonReply, jsonIn, jsonReply } from "./replies.ts";
import { Reservation } from "./reservation.ts";
import { restoreFrom } from "./restore.ts";
import type { Settings } from "./settings.ts";

/** All the objects of an isolate share 128 MB: 80 MiB for the module, and 36 for the bodies in reservation.ts. */
const runtime = new Runtime(module, 40 << 20, 80 << 20);

/** A reply of this size counts against the isolate's memory for bodies. */
const largeReplyBytes = 512 << 10;

/** One store. It trusts its callers to be who they say: the front Worker has checked. */
export class ChatStore<Env extends Settings = Settings> extends DurableObject<Env> {
  readonly #name = this.ctx.id.toString();
  readonly #store = new LocalStore(runtime, () => new DurableEngine(this.ctx.storage));
  readonly #feed = new Feed(this.ctx, (method, target, denied) => this.#ask(method, target, denied));
  readonly #bindings = this.env as Settings as Bindings;
  readonly #account = new Account(this.ctx.storage.kv, this.#bindings, (error) =>
    this.#report("directory", error),
  );
  readonly #backups = new Backups(this.ctx.storage.kv, this.#bindings, {
    name: this.#name,
    account: this.#account,
    position: () => this.#read("/api/changes").position,
    keyId: () => this.#read("/api/store").key_id,
    export: () => this.#export(),
    report: (error) => this.#report("backup", error),
  });
  #lastJob = 0;
  /** When the alarm is set for, or Infinity. */
  #alarm = Infinity;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    ctx.blockConcurrencyWhile(async () => {
      this.#alarm = (await ctx.storage.getAlarm()) ?? Infinity;
      this.#feed.announce();
      this.#tend();
    });
  }

  /** A subclass may hear here of what fails with no caller to tell: upkeep, a backup, or a stream that has begun. */
  onError(_failure: Failure): void | Promise<void> {}

  override async fetch(request: Request): Promise<Response> {
    const reservation = new Reservation(this.#name);
    try {
      const access: Partial<Access> = callerOf(request);
      if (!access.operator) spendRequest(this.#name, this.env);
      // An operator's dry run leaves no entry, and must not make an account of a mistyped subject.
      if (!access.operator || access.audit) this.#account.noteRequest(access);
      const { pathname, search, searchParams } = new URL(request.url);
      if (wantsFeed(request)) return this.#feed.accept(searchParams, access);
      const key = request.headers.get("Idempotency-Key") ?? undefined;
      const { account, denied, audit } = access;
      const quota = quotaOf(access, this.env);
      const call = { method: request.method, target: pathname + search, key, account, denied, quota, audit };
      return toResponse(
        await this.#serve({ ...call, body: await readBody(request, reservation) }, reservation),
      );
    } catch (error) {
      reservation.release();
      return refusal(error);
    } finally {
      this.#arm();
    }
  }

  /** Serves a call without HTTP, and so without its limits: over RPC, or from a subclass. */
  async send(call: LocalCall): Promise<Reply> {
    const job = ++this.#lastJob;
    const settle = (step: Step) => {
      if (call.method !== "GET") this.#feed.announce();
      this.#backups.noteCall(call.method !== "GET");
      this.#arm();
      return step;
    };
    const first = settle(this.#store.call(job, call));
    if (hasClosed(call, first)) await this.#deleteBackups();
    if (!first.more) return first;
    return follow(first, {
      next: async () => {
        await scheduler.wait(0); // lets other requests in, and the writes so far out
        const step = settle(attempt(() => this.#store.next(job)));
        // The front Worker has seen a stream's status, and cannot tell why it breaks off.
        if (first.status === 200 && step.status !== 200)
          this.#report(routeOf(call.method, call.target), errorIn(step));
        return step;
      },
      abandon: () => this.#store.abandon(job),
    });
  }

  override async alarm(): Promise<void> {
    this.#alarm = Infinity;
    this.#tend();
    this.#backups.noteCall(true);
    await this.#backups.tend();
    this.#arm();
  }

  /** @internal For the operator: the account's size and last use. */
  summarize(): Promise<JsonReply> {
    return jsonReply(() => {
      const { closed, used_bytes } = this.#read("/api/store");
      const { subject, usedAt } = this.#account.state;
      if (subject === undefined && !closed && this.#read("/api/changes").position === 0) {
        throw new ChatkeepError(404, "not_found", "this account has never been used");
      }
      const { newest, error } = this.#backups.state;
      const last_used = usedAt ? usedAt / 1000 : null;
      return {
        used_bytes,
        last_used,
        closed,
        last_backup: newest?.name ?? null,
        backup_error: error ?? null,
      };
    });
  }

  /** @internal For the operator. */
  backUp(operator: Access): Promise<JsonReply> {
    this.#account.noteRequest(operator);
    return jsonReply(() => this.#backups.backUpNow().finally(() => this.#arm()));
  }

  /** @internal For the operator. */
  restore(operator: Access, name: string, options: RestoreOptions): Promise<JsonReply> {
    return jsonReply(() =>
      this.#backups.whileRestoring(async () => {
        const backup = await (await BackupFolder.of(this.#bindings, operator.subject)).read(name);
        return restoreFrom(backup, this.#bindings, operator, options);
      }),
    );
  }

  /** @internal Only for the object that is the directory. */
  async addSubject(subject: string): Promise<void> {
    addSubject(this.ctx.storage.kv, subject);
  }

  /** @internal Only for the object that is the directory. */
  async readSubjects(after: string, limit: number): Promise<string[]> {
    return readSubjects(this.ctx.storage.kv, after, limit);
  }

  override webSocketMessage(socket: WebSocket): void {
    this.#hangUp(socket, "spoke"); // a message would wake the object outside the rate limit
  }

  override webSocketClose(socket: WebSocket): void {
    this.#hangUp(socket);
  }

  override webSocketError(socket: WebSocket): void {
    this.#hangUp(socket);
  }

  #hangUp(socket: WebSocket, ending?: "spoke"): void {
    this.#feed.end(socket, ending);
    this.#feed.announce();
    this.#arm();
  }

  /** Sends a call, and passes its reservation on to a large reply or gives it back. */
  async #serve(call: LocalCall, reservation: Reservation): Promise<Reply> {
    for (;;) {
      const reply = await this.send(call);
      if (call.body instanceof Uint8Array) free(call.body);
      const { body } = reply;
      if (body instanceof Uint8Array && body.length >= largeReplyBytes) {
        if (reservation.tryTake(body.length)) return { ...reply, body: sendSlowly(body, reservation) };
        if (call.method === "GET" && !call.body) {
          // A read can be made again, so it waits empty-handed.
          const { length } = body;
          free(body);
          await reservation.take(length);
          continue;
        }
      }
      reservation.release();
      return reply;
    }
  }

  #ask(method: string, target: string, denied?: Access["denied"]): Step {
    return attempt(() => this.#store.call(++this.#lastJob, { method, target, denied }));
  }

  #read(target: string) {
    const step = this.#ask("GET", target);
    requireSuccess(step);
    return jsonIn(step);
  }

  #export(): ExportSteps {
    const job = ++this.#lastJob;
    let steps = 0;
    return {
      next: () =>
        steps++ ? this.#store.next(job) : this.#store.call(job, { method: "GET", target: "/api/export" }),
      abandon: () => this.#store.abandon(job),
    };
  }

  #tend(): void {
    this.#store.tend((error) => this.#report("upkeep", error));
    this.#feed.announce();
  }

  async #deleteBackups(): Promise<void> {
    this.#backups.noteClosed();
    this.#arm(); // the alarm finishes the job if the object restarts
    await this.#backups.tend();
    this.#arm();
  }

  #report(route: string, error: unknown): void {
    void report(route, this.#account.state.subject ?? undefined, error, (failure) => this.onError(failure));
  }

  // Setting an alarm is billed as a write, so one that is merely early is left to ring.
  // The platform holds back the reply until the change is durable, so there is nothing to await.
  #arm(): void {
    const due = Math.min(this.#store.due || Infinity, this.#feed.due, this.#backups.due);
    if (due < this.#alarm) void this.ctx.storage.setAlarm(due);
    else if (due === Infinity && this.#alarm !== Infinity) void this.ctx.storage.deleteAlarm();
    else return;
    this.#alarm = due;
  }
}

/** A closing that is sent again after a restart succeeds, and closes nothing. */
function hasClosed({ method, target }: LocalCall, reply: Step): boolean {
  const isClosing = method === "DELETE" && target.split("?")[0] === "/api/store";
  return isClosing && reply.status === 200 && jsonIn(reply).closed;
}
