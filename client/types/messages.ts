import type { PageOptions } from "./sessions.ts";

/**
 * A message as an app writes it: a role, and any other keys, which come back as they went in.
 * A Blob or bytes anywhere in it is stored as a data URL.
 */
export interface NewMessage {
  /** Only an item of OpenAI's Responses API, such as `{ type: "function_call" }`, needs none. */
  role?: string;
  id?: string;
  timestamp?: number;
  content?: unknown;
  // biome-ignore lint/suspicious/noExplicitAny: with `unknown`, an app's own message interface is not assignable
  [key: string]: any;
}

export type MessageState = "live" | "rewound" | "compacted" | "removed";

/** A message as the store reports it. */
export interface Message {
  id: string;
  /** Missing in an item of the Responses API that was stored without one. */
  role: string;
  timestamp: number;
  parent_id: string | null;
  revision: number;
  /** The id that the caller gave, when a replace had to store this version under another. */
  origin_id?: string | null;
  state: MessageState;
  /** Set until a streamed reply is sealed. */
  draft?: "streaming" | "interrupted" | null;
  /** Set when the text has been erased. */
  redacted?: true;
  content?: unknown;
  [key: string]: unknown;
}

/** One thing that a message holds, whichever app wrote it. A string that the message lacks is empty. */
export type Part =
  | { kind: "text" | "reasoning"; text: string }
  | { kind: "tool_call"; name: string; call_id: string; input: unknown }
  | { kind: "tool_result"; name: string; call_id: string; output: unknown }
  | {
      kind: "image" | "file" | "document" | "citation";
      name: string;
      url: string;
      media_type: string;
      text: string;
    }
  | { kind: "other"; name: string; value: unknown };

export interface MessageOptions extends PageOptions {
  include?: "live" | "all";
  /** Reads only these messages, whatever their state. Unknown ones are passed over. */
  ids?: readonly string[];
  /**
   * The `version` of an earlier read. Gives only the messages, of any state, that were added or revised after it,
   * and fails as `stale` if more than that has changed.
   */
  since?: string;
  /** Reads the tree's shape: messages of every state, with only their role and the store's own keys. */
  outline?: boolean;
  /** Also gives each message as a list of parts, in the page's `parts`. */
  parts?: boolean;
  /** `"links"` puts a link for `readFile` in the place of each data URL of 2 KiB or more. */
  files?: "inline" | "links";
}

/** Summary messages that stand in for the path up to `through`, unless they have been lifted. */
export interface Compaction {
  id: string;
  through: string;
  summary: string[];
  lifted: boolean;
}

export interface MessagePage {
  messages: Message[];
  next_cursor: string | null;
  version: string;
  head_id: string | null;
  /** Given with `parts`: what each of `messages` holds, in the same order. */
  parts?: Part[][];
  /** Given with `outline`: the head before the last rewind or replace that can be undone. */
  former_head_id?: string;
  /** Given with `outline`: the first rewound message that was stored after the live transcript last changed. */
  first_arrival_id?: string;
  /** Given with `include: "all"` or `outline`, but not with `ids` or `since`. Only the first page has them all. */
  compactions?: Compaction[];
}

export interface Revisions {
  revisions: Message[];
}

export interface Detached {
  detached: number;
}

export interface WriteOptions {
  /** The write fails as `stale` unless this is the session's version. */
  expected_version?: string;
}

export interface AppendOptions extends WriteOptions {
  /** Absent: the head. Null: a new root. */
  parent_id?: string | null;
}

export interface TruncateOptions extends WriteOptions {
  /** Allows a write that leaves nothing live. */
  confirm_empty_truncate?: boolean;
}

export interface AmendOptions extends TruncateOptions {
  /** The last message that stays as it was. Absent: none does. */
  after?: string;
  /** What followed it in the caller's copy, under the store's ids. */
  seen?: readonly NewMessage[];
}

export type RewindOptions = TruncateOptions &
  ({ message_id: string } | { ordinal: number; expected_version: string });

/** What a compaction covers: the turns up to a message, or all that a version had. */
export type CompactOptions = TruncateOptions & ({ through: string } | { expected_version: string });

export interface RestoreOptions extends WriteOptions {
  /** Absent: undo the last rewind, replace or compaction. */
  message_id?: string;
}

export interface ReviseOptions extends WriteOptions {
  expected_revision?: number;
}

/** A transcript after a write. */
export interface Written {
  version: string;
  head_id: string | null;
  message_count: number;
  stored_count: number;
}

export interface WrittenMessages extends Written {
  /** In the order of the input. */
  ids: string[];
  /** Those of `ids` whose text was not stored, as that message has been redacted. New text needs a new id. */
  redacted?: string[];
}

export interface RedactOptions extends WriteOptions {
  confirm: true;
  /** A dry run's. With it the call is `stale` if it would erase anything that was not listed. */
  token?: string;
}

/** What a redaction would erase. */
export interface RedactPreview {
  messages: RedactedMessage[];
  /** The sessions whose title is just the start of one of those texts, and would be cleared. */
  titles: string[];
  token: string;
}

export interface RedactedMessage {
  session_id: string;
  message_id: string;
  /** It is the message itself, here or in a fork; an edited version of it; or a turn that says the same. */
  relation: "message" | "version" | "copy";
  role: string;
  state: MessageState;
  timestamp: number;
  /** From 1. Every revision is erased. */
  revision: number;
  /** The start of its text. */
  preview: string;
}

/** One step of a draft. The path is a JSON pointer into the message. */
export type DraftOp =
  { op: "set"; path: string; value: unknown } | { op: "append"; path: string; text: string };

export interface DraftPatch extends AppendOptions {
  /** Starts at 0 or 1, and rises by one. A repeat is skipped, and a gap is `stale`. */
  seq: number;
  ops: readonly DraftOp[];
  /**
   * The head when the reply was asked for. If that has moved since, a new draft is stored as another version,
   * and the transcript stays as it is.
   */
  seen_head_id?: string | null;
  /** Whose going marks the draft as interrupted. The default is this client. */
  client?: string;
}

export interface SealOptions extends WriteOptions {
  /** Takes the place of what was streamed. */
  message?: NewMessage;
}

export interface DraftOptions extends Pick<DraftPatch, "parent_id" | "seen_head_id"> {
  /** The default is a new id. With a known one, the draft goes on from that message's body, as a revision. */
  id?: string;
  /** The pause between patches, in milliseconds, and so about what a crash can cost. The default is 200. */
  interval?: number;
}

export interface ContextOptions {
  max_tokens?: number;
  /**
   * `stored`, the default, gives messages as they are kept, and `openai` as a chat completions endpoint takes them.
   * `pieces` quotes the whole transcript in user messages of at most `max_tokens` each.
   */
  format?: "stored" | "openai" | "pieces";
  /** The live message to end with. The default is the newest. */
  through?: string;
}

export interface ContextMessage {
  role: string;
  [key: string]: unknown;
}

/** What to give a model of a session. */
export interface Context {
  messages: ContextMessage[];
  /** An estimate that errs high. */
  tokens: number;
  /** Some live turns did not fit. */
  truncated: boolean;
}
