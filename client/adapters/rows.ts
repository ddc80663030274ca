// Reads a session's rows as turns of a chat, whichever app wrote them.
import type { UIMessage } from "ai";
import type { Chatkeep } from "../client.ts";
import type { Message, MessagePage, NewMessage, Part } from "../types.ts";

export const hasCode = (error: unknown, code: string) => (error as { code?: unknown })?.code === code;

/** Reads every page with its parts, parents first. A session that does not exist gives nothing. */
export async function readAll(
  store: Chatkeep,
  id: string,
  include: "live" | "all",
): Promise<MessagePage | undefined> {
  const options = { include, limit: 100_000, parts: true };
  const newest = await store.listMessages(id, options).catch((error) => {
    if (!hasCode(error, "not_found")) throw error;
  });
  if (!newest) return undefined;
  const pages = [newest];
  while (pages[0].next_cursor) {
    pages.unshift(await store.listMessages(id, { ...options, cursor: pages[0].next_cursor }));
  }
  const messages = pages.flatMap((page) => page.messages);
  return { ...newest, messages, parts: pages.flatMap((page) => page.parts ?? []) };
}

/** Brings a live transcript from `readAll` up to date. After appends and revisions, it reads only those. */
export async function readAgain(
  store: Chatkeep,
  id: string,
  before: MessagePage,
): Promise<MessagePage | undefined> {
  const changed = await store.listMessages(id, { since: before.version, parts: true }).catch((error) => {
    if (!hasCode(error, "stale") && !hasCode(error, "not_found")) throw error;
  });
  if (!changed) return readAll(store, id, "live");
  const rows = new Map<string, { message: Message; parts: Part[] }>();
  for (const { messages, parts = [] } of [before, changed]) {
    for (const [i, message] of messages.entries()) {
      if (message.state === "live") rows.set(message.id, { message, parts: parts[i] });
    }
  }
  const live = [...rows.values()];
  return { ...changed, messages: live.map((row) => row.message), parts: live.map((row) => row.parts) };
}

/** Runs each job once the one before has settled. The store does not close while one waits. */
export function inTurn(store: Chatkeep): <Result>(job: () => Promise<Result>) => Promise<Result> {
  let last: Promise<unknown> = Promise.resolve();
  return (job) => {
    const result = last.then(job);
    last = result.catch(() => {});
    store.closeAfter(last);
    return result;
  };
}

export function bodyOf(row: NewMessage): NewMessage {
  const { id, timestamp, parent_id, revision, origin_id, state, draft, ...body } = row;
  return body;
}

/** A row's body with some keys changed, and the rest kept. */
export function changedBody(row: NewMessage, changes: Partial<NewMessage>): NewMessage {
  const body: NewMessage = row.redacted ? { role: row.role } : bodyOf(row);
  // `parts` is read before `content`, and `format` says how to read `content`. Neither may hide the change.
  if (changes.format && changes.format !== row.format) delete body.parts;
  if (changes.parts && !row.parts) delete body.format;
  // A question's new version does not carry the old one's words.
  if (changes.parts && row.role === "user")
    for (const key of ["content", "text", "attachments"]) delete body[key];
  return { ...body, ...changes };
}

/** The role that a framework shows a row under. Hidden rows and tools' own have none. */
export function roleOf({ role, hidden }: Message): UIMessage["role"] | undefined {
  if (hidden === true) return undefined;
  if (role === "developer") return "system";
  return role === "system" || role === "user" || role === "assistant" ? role : undefined;
}

/** By a row's id, its parts, and the outputs that later rows give to its calls, by the call's id. */
export type Contents = Map<string, { parts: Part[]; outputs: Map<string, unknown> }>;

export function contentsOf(page?: MessagePage): Contents {
  const contents: Contents = new Map();
  page?.messages.forEach((row, i) => {
    const parts = page.parts?.[i] ?? [];
    // Every row from a reply up to the next shares that reply's outputs.
    const shared = row.role === "assistant" ? undefined : contents.get(row.parent_id ?? "")?.outputs;
    const outputs = shared ?? new Map();
    contents.set(row.id, { parts, outputs });
    for (const part of parts) if (part.kind === "tool_result") outputs.set(part.call_id, part.output);
  });
  return contents;
}

/** Says in the AI SDK's parts what a row of any shape holds. Only an assistant's list can be empty. */
export function translate(row: Message, contents: Contents): UIMessage["parts"] {
  if (row.redacted) return [{ type: "text", text: "[redacted]" }];
  const { parts = [], outputs } = contents.get(row.id) ?? {};
  const translated = parts.flatMap((part, i) => {
    if (part.kind !== "tool_call") return translatePart(part, row);
    if (row.role !== "assistant") return [];
    const next = parts[i + 1];
    const held = next?.kind === "tool_result" && next.call_id === part.call_id;
    return toolPart(part, `${row.id}-${i}`, held ? next.output : outputs?.get(part.call_id));
  });
  return translated.length > 0 || row.role === "assistant" ? translated : [{ type: "text", text: "[empty]" }];
}

function translatePart(part: Part, { role }: Message): UIMessage["parts"] {
  switch (part.kind) {
    case "text":
    case "reasoning":
      return part.text.trim() ? [{ type: role === "assistant" ? part.kind : "text", text: part.text }] : [];
    case "image":
    case "document":
    case "file": {
      // An export's own addresses, such as file-service://, lead nowhere.
      if (role !== "system" && /^(data|https?):/.test(part.url)) {
        const fallback = part.kind === "image" ? "image/*" : "application/octet-stream";
        const mediaType = /^data:([^;,]+)/.exec(part.url)?.[1] ?? (part.media_type || fallback);
        return [{ type: "file", mediaType, url: part.url, filename: part.name || undefined }];
      }
      const name = part.name || (part.kind === "image" ? "Image" : "Attachment");
      return [{ type: "text", text: `[${name}]\n${part.text}`.trim() }];
    }
    default:
      return [];
  }
}

function toolPart(part: Part & { kind: "tool_call" }, spareId: string, output: unknown): UIMessage["parts"] {
  const call = {
    toolName: part.name || "Tool",
    toolCallId: part.call_id || spareId,
    input: inputOf(part.input),
  };
  return output === undefined
    ? [{ type: "dynamic-tool", ...call, state: "input-available" }]
    : [{ type: "dynamic-tool", ...call, state: "output-available", output }];
}

function inputOf(input: unknown): unknown {
  if (typeof input !== "string") return input;
  try {
    return JSON.parse(input || "{}");
  } catch {
    return { input };
  }
}
