export interface Session {
  id: string;
  title: string | null;
  source: string | null;
  model: string | null;
  system_prompt: string | null;
  session_key: string | null;
  parent_session_id: string | null;
  metadata: Record<string, unknown> | null;
  /** In order, each once. */
  tags: string[];
  folder: string | null;
  started_at: number;
  last_active: number;
  ended_at: number | null;
  end_reason: string | null;
  archived: boolean;
  pinned: boolean;
  /** Set while the session is in the trash. */
  deleted_at: number | null;
  head_id: string | null;
  preview: string | null;
  /** Opaque; changes whenever the live transcript does. */
  version: string;
  /** Live messages. */
  message_count: number;
  /** Messages in every state. */
  stored_count: number;
  tool_call_count: number;
  input_tokens: number;
  output_tokens: number;
  /** The part of `input_tokens` that was read from a cache. */
  cached_tokens: number;
  cost_usd: number;
}

export interface Usage {
  /** How many sessions the figures are of. */
  sessions: number;
  input_tokens: number;
  output_tokens: number;
  cached_tokens: number;
  cost_usd: number;
}

/** A tag or a folder, and how many sessions outside the trash have it. */
export interface Label {
  name: string;
  count: number;
}

export interface Labels {
  tags: Label[];
  folders: Label[];
}

export type NewSession = Partial<
  Pick<
    Session,
    | "id"
    | "title"
    | "source"
    | "model"
    | "system_prompt"
    | "session_key"
    | "parent_session_id"
    | "metadata"
    | "started_at"
    | "tags"
    | "folder"
  >
>;

export type SessionChanges = Partial<
  Pick<Session, "title" | "archived" | "pinned" | "model" | "system_prompt" | "metadata" | "folder">
> & { add_tags?: readonly string[]; remove_tags?: readonly string[] };

export interface ForkOptions {
  /** The last message to copy. */
  message_id?: string;
  id?: string;
  title?: string;
  /** Ends the title, or else the preview, with "(fork)" or "(fork 2)", so that no other fork has it. */
  mark_title?: boolean;
  /** Leaves out the turns that compactions cover, apart from the last, so that a long session forks quickly. */
  live_only?: boolean;
}

export interface PageOptions {
  limit?: number;
  /** The `next_cursor` of the page before. */
  cursor?: string | null;
}

export interface ListOptions extends PageOptions {
  offset?: number;
  archived?: "exclude" | "only" | "include";
  source?: string;
  model?: string;
  tag?: string;
  folder?: string;
  parent_session_id?: string;
}

export type CountOptions = Pick<ListOptions, "archived" | "source" | "model" | "tag" | "folder">;

export interface SessionCounts {
  /** Has every value in use outside the trash, with 0 for one that no session of the list has. */
  counts: Record<string, number>;
}

export interface SessionPage {
  sessions: Session[];
  total: number;
  next_cursor: string | null;
}

export interface Stats {
  total: number;
  archived: number;
  trashed: number;
  messages: number;
  live_messages: number;
  input_tokens: number;
  output_tokens: number;
  cached_tokens: number;
  cost_usd: number;
  by_source: Record<string, number>;
  by_model: Record<string, number>;
  by_day: { day: string; sessions: number; messages: number }[];
}
