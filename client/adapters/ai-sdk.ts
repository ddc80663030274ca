// Keeps the AI SDK's UIMessage[] in a store. The store decides what a change means: see `amend`.
import {
  isDeepEqualData,
  readUIMessageStream,
  safeValidateUIMessages,
  type UIMessage,
  type UIMessageChunk,
} from "ai";
import type { Chatkeep } from "../client.ts";
import type { DraftWriter } from "../draft.ts";
import type { Message, MessagePage, NewMessage, NewSession } from "../types.ts";
import { onlyGrows, writeChanges } from "./draft-ops.ts";
import {
  bodyOf,
  type Contents,
  changedBody,
  contentsOf,
  hasCode,
  inTurn,
  readAgain,
  readAll,
  roleOf,
  translate,
} from "./rows.ts";
import { isRefusal, writeWhatFits } from "./trim.ts";

export interface SaveOptions {
  /** `useChat`'s status. While it is "streaming", the last message is saved as a draft. */
  status?: string;
  /** Allows an empty array, which rewinds the whole chat. */
  confirm_empty_truncate?: boolean;
}

export interface Saved {
  /** Another client has written, so the store's transcript is not this array. Load the chat again to show it. */
  stale: boolean;
  /** The ids of the messages that are stored with a note in the place of what did not fit, if there are any. */
  trimmed?: string[];
}

type Row = NewMessage & { id: string };

/** A message as the app last had it, then its row and any that follow which the SDK has no place for. */
interface Turn {
  message: UIMessage;
  rows: Row[];
  trimmed?: boolean;
  /** When the rows were read or written, by `clock`. */
  asOf: number;
}

/** A transcript as `loadChat` read it. `lead` is the rows before the first turn. */
interface Load {
  store: Chatkeep;
  id: string;
  /** When it began, by `clock`. */
  order: number;
  lead: Row[];
  turns: Turn[];
}

/** The load that each message came from. An app that passes one on has changed nothing, however old it is. */
const loads = new WeakMap<UIMessage, Load>();

/** Puts loads and writes in order. */
let clock = 0;

/** What `loadChat` read for each chat that it gave. */
const pages = new WeakMap<object, MessagePage>();

/** Whether each row is a message of the SDK's own. Asking the SDK is the slowest part of a load. */
const validity = new WeakMap<Message, boolean>();

/**
 * Loads a chat. If there is none with this id, the first message saved creates it, with `session`'s fields.
 * Given an `earlier` load of the same chat, it reads only the messages that were added or revised since, if it can.
 */
export async function loadChat<M extends UIMessage = UIMessage>(
  store: Chatkeep,
  id: string,
  session: Omit<NewSession, "id"> = {},
  earlier?: StoredChat<M>,
): Promise<StoredChat<M>> {
  const order = ++clock;
  const before = earlier?.id === id ? pages.get(earlier) : undefined;
  const page = await (before ? readAgain(store, id, before) : readAll(store, id, "live"));
  const contents = contentsOf(page);
  const lead: Row[] = [];
  const turns: Turn[] = [];
  const taken = new Set<string>();
  for (const row of page?.messages ?? []) {
    const role = roleOf(row);
    if (!role) {
      (turns.at(-1)?.rows ?? lead).push(row);
      continue;
    }
    const name = row.origin_id && !taken.has(row.origin_id) ? row.origin_id : row.id;
    taken.add(name);
    turns.push({ message: await messageOf(row, name, role, contents), rows: [row], asOf: order });
  }
  const chat = new StoredChat<M>({ store, id, order, lead, turns }, page ? undefined : session);
  if (page) pages.set(chat, page);
  return chat;
}

async function messageOf(row: Message, id: string, role: UIMessage["role"], contents: Contents) {
  const message = { id, role, metadata: row.metadata };
  if (Array.isArray(row.parts)) {
    const own = { ...bodyOf(row), ...message, parts: row.parts.map(withNulls) };
    if (!validity.has(row)) validity.set(row, (await safeValidateUIMessages({ messages: [own] })).success);
    if (validity.get(row)) return asJson(own);
  }
  return asJson({ ...message, parts: translate(row, contents) });
}

/** JSON has no `undefined`, which a tool may take or return, and the validator wants the key. */
function withNulls<Part extends { state?: string; input?: unknown; output?: unknown }>(part: Part): Part {
  if (part?.state === "output-available")
    return { ...part, input: part.input ?? null, output: part.output ?? null };
  return part?.state === "input-available" ? { ...part, input: part.input ?? null } : part;
}

const asJson = (message: UIMessage): UIMessage => JSON.parse(JSON.stringify(message));

/** One client's copy of a chat. It remembers what it has seen, and saves only what the app changes. */
class StoredChat<M extends UIMessage = UIMessage> {
  readonly id: string;
  /** The transcript as it was loaded or last saved, so that a component that mounts again goes on from there. */
  messages: M[];
  readonly #store: Chatkeep;
  readonly #inTurn: ReturnType<typeof inTurn>;
  readonly #copies = new WeakMap<M, UIMessage>();
  readonly #order: number;
  /** The later loads that it has caught up with. A return to one of them is the app's own doing. */
  readonly #followed = new WeakSet<Load>();
  #lead: Row[];
  #turns: Turn[];
  #uncreated?: NewSession;
  /** The writer of the last turn, while that streams. */
  #draft?: { writer: DraftWriter; sealing?: true };
  #stale = false;

  constructor(load: Load, uncreated?: NewSession) {
    const { store, id, lead, turns } = load;
    this.id = id;
    this.messages = turns.map(({ message }) => structuredClone(message) as M);
    for (const message of this.messages) loads.set(message, load);
    this.#order = load.order;
    this.#store = store;
    this.#inTurn = inTurn(store);
    this.#lead = lead;
    this.#turns = turns.map(copyOf);
    this.#uncreated = uncreated;
  }

  /** Saves the app's whole array. Call it as often as you like: after a failure, the next call catches up. */
  async save(messages: readonly M[], { status, confirm_empty_truncate }: SaveOptions = {}): Promise<Saved> {
    const streaming = status === "streaming" && messages.at(-1)?.role === "assistant";
    // The SDK changes a reply in place, so it is copied now. A token does not copy the turns before it.
    const copies = messages.map((message, i) => {
      if (!message?.id) throw new TypeError(`message ${i} has no id; on a server, set generateMessageId`);
      const copy = (streaming && i < messages.length - 1 && this.#copies.get(message)) || asJson(message);
      this.#copies.set(message, copy);
      return copy;
    });
    if (messages.length > 0 || confirm_empty_truncate) this.messages = [...messages];
    const sources = new Set(messages.flatMap((message) => loads.get(message) ?? []));
    return this.#inTurn(async () => {
      const fresh = [...sources].filter((load) => this.#isNews(load));
      // A load lags behind the reply that is being written, whose next token brings it back.
      const lags = this.#draft && status === "streaming" && fresh.some((load) => isWhole(load, copies));
      if (!lags) {
        for (const load of fresh) await this.#follow(load, copies, streaming);
        await this.#save(copies, streaming, confirm_empty_truncate);
      }
      const trimmed = this.#turns.filter((turn) => turn.trimmed).map((turn) => turn.message.id);
      return { stale: this.#stale, ...(trimmed.length > 0 && { trimmed }) };
    });
  }

  /** Saves the reply to `messages` as it streams, and resolves once the whole of it is stored. */
  async saveReply(stream: ReadableStream<UIMessageChunk>): Promise<Saved> {
    let messages = this.messages;
    // After an approval or a tool's result, the last reply goes on.
    const begun = messages.at(-1)?.role === "assistant" ? messages.at(-1) : undefined;
    const before = begun ? messages.slice(0, -1) : messages;
    for await (const reply of readUIMessageStream<M>({ stream, message: structuredClone(begun) })) {
      messages = [...before, reply];
      await this.save(messages, { status: "streaming" }).catch(() => {}); // the last save catches up, or fails
    }
    return this.save(messages);
  }

  #isNews(load: Load): boolean {
    const ofThisChat = load.store === this.#store && load.id === this.id;
    return ofThisChat && load.order > this.#order && !this.#followed.has(load);
  }

  /** Counts as seen what the app has taken from another load, so that only its own changes are saved. */
  async #follow(load: Load, messages: UIMessage[], streaming: boolean): Promise<void> {
    const writing = streaming && this.#draft && this.#turns.at(-1)?.message.id === messages.at(-1)?.id;
    if (!writing) await this.#seal();
    const drafted = writing ? this.#turns.at(-1) : undefined;
    const [mine, loaded] = [byId(this.#turns), byId(load.turns.map(copyOf))];
    const given = new Map(messages.map((message) => [message.id, message]));
    const turnFor = (id: string) => {
      const [own, theirs] = [mine.get(id), loaded.get(id)];
      if (!own || !theirs || own === drafted) return own ?? theirs;
      // A load may be older than this copy's last write, and the app's next change must build on that write.
      if (own.asOf > theirs.asOf)
        return isDeepEqualData(own.message, given.get(id)) ? own : { ...own, message: theirs.message };
      const ignored =
        isDeepEqualData(own.message, given.get(id)) && !isDeepEqualData(own.message, theirs.message);
      return ignored ? own : theirs;
    };
    // An app that takes only some of a load's messages has not dropped the others.
    const takesAll = load.turns.every((turn, i) => turn.message.id === messages[i]?.id);
    const ids = takesAll ? [...given.keys()] : [...mine.keys()];
    this.#turns = ids.flatMap((id) => turnFor(id) ?? []);
    if (takesAll) [this.#lead, this.#stale] = [load.lead, false];
    this.#uncreated = undefined;
    this.#followed.add(load);
  }

  async #save(messages: UIMessage[], streaming: boolean, confirm_empty_truncate?: boolean): Promise<void> {
    let kept = 0;
    for (const turn of this.#turns) {
      if (turn.message !== messages[kept] && !isDeepEqualData(turn.message, messages[kept])) break;
      turn.message = messages[kept++];
    }
    const last = this.#turns.length - 1;
    if (kept === last && this.#growDraft(messages[last])) kept++;
    const grows = streaming && kept > last && kept === messages.length;
    // No patch fits a reply that is stored trimmed, so the rest of it waits for its end.
    const waits = this.#turns[last]?.trimmed && this.#turns[last].message.id === messages.at(-1)?.id;
    if (streaming && kept === last && waits) return;
    if (!grows && !(await this.#seal())) kept = Math.min(kept, last);
    if (kept > last && kept === messages.length) return;
    if (this.#uncreated) await this.#store.createSession({ ...this.#uncreated, id: this.id });
    this.#uncreated = undefined;
    const seen = byId(this.#turns.slice(kept));
    const turns = messages.slice(kept).map((message) => turnOf(message, seen.get(message.id)));
    await this.#amend(kept, turns, confirm_empty_truncate).catch((error) => {
      if (!isRefusal(error)) throw error;
      return this.#amendInSteps(kept, turns, confirm_empty_truncate);
    });
    if (streaming) this.#startDraft(this.#turns[this.#turns.length - 1]);
  }

  /** Saves a turn at a time, since one of them cannot be stored or together they overfill a request. */
  async #amendInSteps(kept: number, turns: Turn[], confirm_empty_truncate?: boolean): Promise<void> {
    while (this.#turns.length > kept + 1) await this.#amend(this.#turns.length - 1, []);
    if (turns.length === 0) await this.#amend(kept, [], confirm_empty_truncate);
    for (const [i, turn] of turns.entries()) {
      const [own, ...following] = turn.rows;
      await writeWhatFits(own, (row) => {
        const trimmed = turn.trimmed || row !== own;
        return this.#amend(kept + i, [{ ...turn, rows: [row, ...following], trimmed }]);
      });
    }
  }

  /** Puts `turns` in the place of all but the first `kept`. */
  async #amend(kept: number, turns: Turn[], confirm_empty_truncate?: boolean): Promise<void> {
    const [before, seen] = [this.#turns.slice(0, kept), this.#turns.slice(kept)];
    const rows = turns.flatMap((turn) => turn.rows);
    const written = await this.#store.amend(this.id, rows, {
      after: (before.at(-1)?.rows ?? this.#lead).at(-1)?.id,
      seen: seen.flatMap((turn) => turn.rows),
      confirm_empty_truncate,
    });
    for (const [i, row] of rows.entries()) row.id = written.ids[i];
    for (const turn of turns) turn.asOf = ++clock;
    this.#turns = [...before, ...turns];
    const all = [...this.#lead, ...this.#turns.flatMap((turn) => turn.rows)];
    this.#stale = written.message_count !== all.length || written.head_id !== (all.at(-1)?.id ?? null);
  }

  #startDraft({ message, rows }: Turn): void {
    if (!isDeepEqualData(rows[0].parts, message.parts)) return; // the row is in another app's shape
    this.#draft = { writer: this.#store.draft(this.id, { id: rows[0].id }) };
    this.#draft.writer.set("/role", message.role); // opens it now, in case nothing more arrives
  }

  #growDraft(message?: UIMessage): boolean {
    const turn = this.#turns[this.#turns.length - 1];
    if (!this.#draft || this.#draft.sealing) return false;
    if (message?.id !== turn.message.id || !onlyGrows(turn.message, message)) return false;
    writeChanges(this.#draft.writer, turn.message, message);
    Object.assign(turn, turnOf(message, turn));
    return true;
  }

  /** Reports whether the store has the reply. */
  async #seal(): Promise<boolean> {
    if (!this.#draft) return true;
    this.#draft.sealing = true;
    try {
      await this.#draft.writer.seal();
      this.#turns[this.#turns.length - 1].asOf = ++clock;
    } catch (error) {
      const turn = this.#turns[this.#turns.length - 1];
      if (isRefusal(error)) {
        // The draft ends where the store refused a patch, and the whole reply is a change to that.
        const { id } = turn.rows[0];
        await this.#store.sealDraft(this.id, id);
        [turn.rows[0]] = (await this.#store.listMessages(this.id, { ids: [id] })).messages;
      } else if (hasCode(error, "stale")) {
        // Another client has changed the reply. Ours counts as unsaved, and goes beside theirs.
        turn.rows[0] = { ...turn.rows[0], parts: [] };
      } else {
        throw error;
      }
      turn.message = { id: turn.message.id, role: turn.message.role, parts: [] };
      this.#draft = undefined;
      return false;
    }
    this.#draft = undefined;
    return true;
  }
}

const copyOf = (turn: Turn): Turn => ({ ...turn, rows: turn.rows.map((row) => ({ ...row })) });

const byId = (turns: Turn[]) => new Map(turns.map((turn) => [turn.message.id, turn]));

const isWhole = ({ turns }: Load, messages: UIMessage[]) =>
  turns.length === messages.length && turns.every((turn, i) => isDeepEqualData(turn.message, messages[i]));

/** A message goes back as the rows it came from, but for the keys that the app has changed. */
function turnOf(message: UIMessage, was?: Turn): Turn {
  if (!was) return { message, rows: [{ ...message }], asOf: clock };
  // The SDK's validator drops the keys that it does not know, so only its own can be taken away.
  const [before, now]: NewMessage[] = [was.message, { metadata: undefined, ...message }];
  const changes = Object.entries(now).filter(([key, value]) => !isDeepEqualData(before[key], value));
  if (changes.length === 0) return { ...copyOf(was), message };
  const [own, ...following] = copyOf(was).rows;
  const row: Row = { ...changedBody(own, own.redacted ? message : Object.fromEntries(changes)), id: own.id };
  const trimmed = was.trimmed && row.parts === own.parts;
  return { message, rows: [row, ...(message.role === "user" ? [] : following)], trimmed, asOf: was.asOf };
}

export type { StoredChat };
