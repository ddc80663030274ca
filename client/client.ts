import { type Bytes, isJson, textOf, toResponse } from "../wasm/call.ts";
import { ChatkeepError } from "../wasm/error.ts";
import { fileBody, isResendable, jsonBody, withId } from "./bodies.ts";
import { CallQueue, type PendingCall, type SendOptions } from "./call-queue.ts";
import { DraftWriter } from "./draft.ts";
import { exportInPages } from "./export-pages.ts";
import { Feed } from "./feed.ts";
import { newId } from "./id.ts";
import { importInParts } from "./import-parts.ts";
import { draftPath, messagePath, query, segment, sessionPath } from "./paths.ts";
import { TabSync } from "./sync.ts";
import type { Sync, SyncOptions } from "./sync-types.ts";
import type { Transport } from "./transport.ts";
import type * as T from "./types.ts";

/**
 * A store, in this browser or across a network. Each method is one route of the HTTP API,
 * and rejects with a {@link ChatkeepError}.
 */
export class Chatkeep {
  readonly #transport: Transport;
  readonly #calls: CallQueue;
  readonly #feed: Feed;
  readonly #unsavedDrafts = new Set<DraftWriter>();
  readonly #awaited = new Set<Promise<unknown>>();
  /** The sessions that this client has open. */
  readonly #attached = new Set<string>();
  #attending = false;
  #sync?: TabSync;
  #closing?: Promise<void>;

  constructor(transport: Transport) {
    this.#transport = transport;
    this.#calls = new CallQueue(transport, (reply) => this.#sync?.writing(reply));
    this.#feed = new Feed((onChange) => transport.watch(onChange));
  }

  /** This client's id. It is detached when the tab or the feed's socket goes. */
  get client(): string {
    return this.#transport.client;
  }

  /**
   * Reports what any client changes, until the function that it returns is called. The first report
   * has `all` set, as has the first after any gap.
   */
  subscribe(listener: (change: T.Change) => void): () => void {
    if (typeof listener !== "function") throw new TypeError("subscribe takes a function");
    this.#calls.checkOpen();
    return this.#feed.subscribe(listener);
  }

  /** Keeps this store in step with a hub, until it is stopped, called again, or the store is closed. */
  sync(options: SyncOptions): Sync {
    this.#calls.checkOpen();
    const sync = new TabSync(this.#transport, this.#feed, options);
    this.#sync?.stop();
    this.#sync = sync;
    return sync.start();
  }

  /** Starts a session. A known id returns that session unchanged. */
  createSession(session: T.NewSession = {}): Promise<T.Session> {
    return this.#write("POST", "/api/sessions", session);
  }

  /** Lists sessions: pinned first, then the most recently active. */
  listSessions(options?: T.ListOptions): Promise<T.SessionPage> {
    return this.#read("/api/sessions", options);
  }

  async getSession(id: string): Promise<T.Session> {
    return this.#read(sessionPath(id));
  }

  async updateSession(id: string, changes: T.SessionChanges): Promise<T.Session> {
    return this.#write("PATCH", sessionPath(id), changes);
  }

  async endSession(id: string, reason?: string): Promise<T.Session> {
    return this.#write("POST", `${sessionPath(id)}/end`, { reason });
  }

  async reopenSession(id: string): Promise<T.Session> {
    return this.#write("POST", `${sessionPath(id)}/reopen`);
  }

  /** Starts a child session with a copy of the path up to a message. */
  async forkSession(id: string, options?: T.ForkOptions): Promise<T.Session> {
    return this.#write("POST", `${sessionPath(id)}/fork`, options);
  }

  /** Binds a session to a client, and reopens it if it was reaped. */
  async attach(id: string, client = this.client): Promise<T.Session> {
    const session = await this.#write<T.Session>("POST", `${sessionPath(id)}/attach`, { client });
    if (client === this.client && !this.#calls.closed) {
      this.#attached.add(id);
      if (!this.#attending) this.subscribe(({ all }) => all && this.#attachAgain());
      this.#attending = true;
    }
    return session;
  }

  /** Unbinds a client's sessions. It ends none of them. */
  async detach(client = this.client): Promise<T.Detached> {
    if (client === this.client) this.#attached.clear();
    return this.#write("POST", `/api/clients/${segment(client)}/detach`);
  }

  /** Finds the newest session with this key that is open or was ended by accident. */
  recoverableSession(sessionKey: string): Promise<T.Session> {
    return this.#read("/api/sessions/recoverable", { session_key: sessionKey });
  }

  /** Sums a session's usage and, with `children`, that of all its descendants. */
  async usage(id: string, options?: { children?: boolean }): Promise<T.Usage> {
    return this.#read(`${sessionPath(id)}/usage`, options);
  }

  /** Counts the sessions of each tag and each folder. */
  listTags(): Promise<T.Labels> {
    return this.#read("/api/tags");
  }

  /** Counts the sessions of a list by one of their fields. */
  countBy(by: "source" | "model" | "tag" | "folder", options?: T.CountOptions): Promise<T.SessionCounts> {
    return this.#read("/api/counts", { ...options, by });
  }

  /** Reads the file behind a link that `listMessages` has given. Its type is never one that could run as a page. */
  async readFile(link: string): Promise<Blob> {
    const reply = await this.#calls.send({ method: "GET", target: `/api/files${query({ link })}` });
    if (reply.status !== 200 || reply.contentType.startsWith("text/")) {
      throw ChatkeepError.fromReply(reply.status, await textOf(reply));
    }
    return toResponse(reply).blob();
  }

  stats(): Promise<T.Stats> {
    return this.#read("/api/sessions/stats");
  }

  /** Adds messages after the head, all or none. A message without an id is given one. */
  async append(
    id: string,
    messages: readonly T.NewMessage[],
    options?: T.AppendOptions,
  ): Promise<T.WrittenMessages> {
    // The ids make this safe to resend, so it needs no key. The store names any bad input.
    const named = Array.isArray(messages) ? messages.map(withId) : messages;
    const body = jsonBody({ ...options, messages: named });
    return this.#json({ method: "POST", target: `${sessionPath(id)}/messages`, body }, { appendsTo: id });
  }

  /** Reads the newest page of a transcript, oldest first. The cursor pages back. */
  async listMessages(id: string, options?: T.MessageOptions): Promise<T.MessagePage> {
    return this.#read(`${sessionPath(id)}/messages`, options);
  }

  /** Reads what to give a model: the system prompt, any summary, and the newest live turns that fit. */
  async context(id: string, options?: T.ContextOptions): Promise<T.Context> {
    return this.#read(`${sessionPath(id)}/context`, options);
  }

  /** Says what a message holds, as `listMessages` would with `parts: true`, without storing it. */
  partsOf(message: T.NewMessage): Promise<{ parts: T.Part[] }> {
    return this.#json({ method: "POST", target: "/api/parts", body: jsonBody({ message }) });
  }

  /** Makes `messages` the live transcript. Turns that it drops become `rewound`. */
  async replace(
    id: string,
    messages: readonly T.NewMessage[],
    options?: T.TruncateOptions,
  ): Promise<T.WrittenMessages> {
    return this.#write("PUT", `${sessionPath(id)}/messages`, { ...options, messages });
  }

  /** Applies a change to a copy of the transcript, and undoes nothing that the copy lacked. */
  async amend(
    id: string,
    messages: readonly T.NewMessage[],
    options?: T.AmendOptions,
  ): Promise<T.WrittenMessages> {
    return this.#write("PATCH", `${sessionPath(id)}/messages`, { ...options, messages });
  }

  /** Makes a message and all after it `rewound`. */
  async rewind(id: string, options: T.RewindOptions): Promise<T.Written> {
    return this.#write("POST", `${sessionPath(id)}/rewind`, options);
  }

  /** Puts `summary` in the place of earlier turns, which become `compacted`. */
  async compact(
    id: string,
    summary: readonly T.NewMessage[],
    options: T.CompactOptions,
  ): Promise<T.WrittenMessages> {
    return this.#write("POST", `${sessionPath(id)}/compact`, { ...options, messages: summary });
  }

  /** Makes a message live again or, with none, undoes the last rewind, replace or compaction. */
  async restore(id: string, options?: T.RestoreOptions): Promise<T.Written> {
    return this.#write("POST", `${sessionPath(id)}/restore`, options);
  }

  /** Gives a message a new body in place, and keeps the old one as a revision. */
  async reviseMessage(
    id: string,
    messageId: string,
    message: T.NewMessage,
    options?: T.ReviseOptions,
  ): Promise<T.WrittenMessages> {
    return this.#write("PUT", messagePath(id, messageId), { ...options, message });
  }

  /** Reads a message's earlier bodies, oldest first. */
  async listRevisions(id: string, messageId: string): Promise<T.Revisions> {
    return this.#read(`${messagePath(id, messageId)}/revisions`);
  }

  /** Hides a message from the live transcript. It can be restored. */
  async removeMessage(id: string, messageId: string, options?: T.WriteOptions): Promise<T.Written> {
    return this.#write("DELETE", messagePath(id, messageId), options);
  }

  /** Erases a message for good, with its edited versions and its copies. A dry run only lists them. */
  redactMessage(id: string, messageId: string, options: T.RedactOptions): Promise<T.Written>;
  redactMessage(id: string, messageId: string, options: { dry_run: true }): Promise<T.RedactPreview>;
  redactMessage(
    id: string,
    messageId: string,
    options: T.RedactOptions | { dry_run: true },
  ): Promise<T.Written | T.RedactPreview>;
  async redactMessage(id: string, messageId: string, options: object): Promise<T.Written | T.RedactPreview> {
    return this.#write("POST", `${messagePath(id, messageId)}/redact`, options);
  }

  /** Starts a writer that saves a reply as it streams. */
  draft(id: string, options: T.DraftOptions = {}): DraftWriter {
    return new DraftWriter(this, id, options, this.#unsavedDrafts);
  }

  /** Saves one numbered piece of a streamed reply. {@link draft} does the numbering. */
  async patchDraft(id: string, messageId: string, patch: T.DraftPatch): Promise<T.WrittenMessages> {
    // Its number makes a patch safe to resend, unless it could start another draft once this is sealed.
    const key = patch.seq <= 1 ? newId() : undefined;
    const body = jsonBody({ client: this.client, ...patch });
    return this.#json({ method: "PATCH", target: draftPath(id, messageId), key, body });
  }

  /** Makes a draft a message or, if its id was known, a revision. */
  async sealDraft(id: string, messageId: string, options?: T.SealOptions): Promise<T.WrittenMessages> {
    return this.#write("POST", `${draftPath(id, messageId)}/seal`, options);
  }

  /** Shows what {@link deleteEmpty} would take: ended sessions with no row of any state. */
  previewEmpty(): Promise<T.EmptyPreview> {
    return this.#read("/api/sessions/empty");
  }

  /** Moves empty sessions to the trash. Pass the preview's token to take only what it showed. */
  deleteEmpty(selection?: T.Selection): Promise<T.Deleted> {
    return this.#write("DELETE", "/api/sessions/empty", selection);
  }

  /** Moves a session to the trash. */
  async deleteSession(id: string, options?: { if_empty?: boolean }): Promise<T.Deleted> {
    return this.#write("DELETE", sessionPath(id), options);
  }

  /** Moves sessions to the trash. */
  deleteSessions(ids: readonly string[]): Promise<T.Deleted> {
    return this.#write("POST", "/api/sessions/bulk-delete", { ids });
  }

  /** Moves old sessions to the trash. A dry run gives the token that pins the real one. */
  prune(options?: T.PruneOptions): Promise<T.Pruned> {
    return this.#write("POST", "/api/sessions/prune", options);
  }

  /** Runs now the maintenance that otherwise runs by itself when it is due. */
  maintain(options?: T.MaintenanceOptions): Promise<T.Maintenance> {
    return this.#write("POST", "/api/maintenance", options);
  }

  listTrash(options?: T.PageOptions): Promise<T.TrashPage> {
    return this.#read("/api/trash", options);
  }

  /** Brings a session back from the trash, whole. */
  async restoreSession(id: string): Promise<T.Session> {
    return this.#write("POST", `/api/trash/${segment(id)}/restore`);
  }

  /** Brings many back in one transaction: those of a deletion's `undo`, of the trash's token, or of `ids`. */
  restoreSessions(selection: T.Selection): Promise<T.Restored> {
    return this.#write("POST", "/api/trash/restore", selection);
  }

  /** Erases one session in the trash, for good. */
  async purgeSession(id: string): Promise<T.Purged> {
    return this.#write("DELETE", `/api/trash/${segment(id)}`);
  }

  /** Erases the trash, for good. Pass the listing's token to erase only what it showed. */
  emptyTrash(selection?: T.Selection): Promise<T.Purged> {
    return this.#write("DELETE", "/api/trash", selection);
  }

  /** Reads the log of every trashing, restoration, purge and redaction, newest first. */
  audit(options?: T.AuditOptions): Promise<T.AuditPage> {
    return this.#read("/api/audit", options);
  }

  /** Verifies that the stored rows agree with each other. */
  check(): Promise<T.CheckReport> {
    return this.#read("/api/check");
  }

  /** Says which store this is, and whether it has been erased. */
  info(): Promise<T.StoreInfo> {
    return this.#read("/api/store");
  }

  /** Erases everything, for good. Every other call then fails as `store_closed`, until {@link restartStore}. */
  eraseStore(options: { confirm: true }): Promise<T.StoreInfo> {
    return this.#write("DELETE", "/api/store", options);
  }

  /** Starts an erased store again, empty. It leaves any other alone. */
  restartStore(): Promise<T.StoreInfo> {
    return this.#write("POST", "/api/store");
  }

  /** Searches titles and messages in every state. No query is a syntax error. */
  search(q: string, options?: T.SearchOptions): Promise<T.SearchPage> {
    return this.#read("/api/sessions/search", { ...options, q });
  }

  /** Finds the messages that are likeliest to answer a question in plain words, best first. */
  recall(q: string, options?: T.RecallOptions): Promise<T.Recalled> {
    return this.#read("/api/recall", { ...options, q });
  }

  /** Rebuilds the search index from the messages. */
  reindex(): Promise<{ ok: boolean }> {
    return this.#write("POST", "/api/reindex");
  }

  /** Streams an export. If it cannot be finished, the stream fails instead of ending. */
  async export({ signal, ...parameters }: T.ExportOptions = {}): Promise<ReadableStream<Bytes>> {
    const call = parameters.ids
      ? { method: "POST", target: "/api/export", body: JSON.stringify(parameters) }
      : { method: "GET", target: `/api/export${query(parameters)}` };
    const reply = await this.#calls.send(call, { signal, overNetwork: exportInPages });
    if (reply.status !== 200 || !/^(application\/x-ndjson|text\/markdown)/.test(reply.contentType)) {
      throw ChatkeepError.fromReply(reply.status, await textOf(reply));
    }
    return reply.body instanceof ReadableStream ? reply.body : new Blob([reply.body]).stream();
  }

  /** Imports a file, whose format is detected. Importing it again adds nothing. */
  async import(
    file: Blob | Uint8Array<ArrayBuffer> | ArrayBuffer | string | ReadableStream<Uint8Array>,
    { signal, onProgress, ...parameters }: T.ImportOptions = {},
  ): Promise<T.ImportReport> {
    const target = `/api/import${query(parameters)}`;
    const options = { signal, onProgress: (report: string) => onProgress?.(JSON.parse(report)) };
    if (!(file instanceof ReadableStream)) {
      return this.#json(
        { method: "POST", target, body: fileBody(file) },
        { ...options, overNetwork: importInParts },
      );
    }
    const stream = file as ReadableStream<Bytes>;
    const body = this.#transport.remote ? undefined : await new Response(stream).blob();
    const overNetwork: SendOptions["overNetwork"] = (transport, call) =>
      importInParts(transport, { ...call, body: stream }, options);
    return this.#json({ method: "POST", target, body }, { ...options, overNetwork });
  }

  /** Calls any route, as the global `fetch` would. A write without an Idempotency-Key gets one. */
  async fetch(path: string, init: RequestInit = {}): Promise<Response> {
    if (!path.startsWith("/")) throw new TypeError(`${path} is not a path such as /api/sessions`);
    const method = init.method?.toUpperCase() ?? "GET";
    const given = new Headers(init.headers).get("Idempotency-Key");
    // The store knows a draft's patch when it comes again, unless a new key says that it is another.
    const needsNoKey =
      method === "GET" || method === "HEAD" || (method === "PATCH" && path.includes("/drafts/"));
    const key = given ?? (needsNoKey ? undefined : newId());
    const body = isResendable(init.body)
      ? init.body
      : new Uint8Array(await new Response(init.body).arrayBuffer());
    const call = { method, target: path, key, body: body ?? undefined };
    return toResponse(await this.#calls.send(call, { signal: init.signal ?? undefined }));
  }

  /** Saves what drafts have gathered and lets the calls in flight finish, then releases the store. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  /** Has `close` wait for work that has yet to make its calls. It must not reject. @internal */
  closeAfter(work: Promise<unknown>): void {
    this.#awaited.add(work);
    void work.then(() => this.#awaited.delete(work));
  }

  async #close(): Promise<void> {
    if (this.#awaited.size > 0 || this.#calls.waiting)
      await Promise.all([...this.#awaited, this.#calls.waiting]);
    const flushes = [...this.#unsavedDrafts].map((draft) => draft.flush());
    if (flushes.length > 0) await Promise.allSettled(flushes);
    const ended = this.#calls.close();
    this.#sync?.stop();
    await ended;
    this.#feed.close();
    await this.#transport.close?.();
  }

  /** The gap in the feed may have been taken for this client's going. */
  #attachAgain(): void {
    for (const id of this.#attached) {
      this.#write("POST", `${sessionPath(id)}/attach`, { client: this.client }).catch(({ status }) => {
        if (status === 404 || status === 409) this.#attached.delete(id); // it has been deleted
      });
    }
  }

  #read<Result>(path: string, parameters?: object): Promise<Result> {
    return this.#json({ method: "GET", target: path + query(parameters) });
  }

  async #write<Result>(method: string, target: string, parameters: object = {}): Promise<Result> {
    return this.#json({ method, target, key: newId(), body: jsonBody(parameters) });
  }

  async #json<Result>(call: PendingCall, options?: SendOptions): Promise<Result> {
    const reply = await this.#calls.send(call, options);
    const text = await textOf(reply);
    if (reply.status !== 200 || !isJson(reply.contentType)) {
      throw ChatkeepError.fromReply(reply.status, text);
    }
    return JSON.parse(text);
  }
}
