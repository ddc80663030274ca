// Reads a session's rows as turns of a chat, whichever app wrote them.
import type { UIMessage } from "ai";
import type { Chatkeep } from "../client.ts";
import { type Part, partsOf, textIn, textOf } from "../parts.ts";
import type { Message, MessagePage } from "../types.ts";

export const hasCode = (error: unknown, code: string) => (error as { code?: unknown })?.code === code;

/** Reads every page, parents first. A session that does not exist gives nothing. */
export async function readAll(
  store: Chatkeep,
  id: string,
  include: "live" | "all",
): Promise<MessagePage | undefined> {
  const options = { include, limit: 100_000 };
  const newest = await store.listMessages(id, options).catch((error) => {
    if (!hasCode(error, "not_found")) throw error;
  });
  if (!newest) return undefined;
  const pages = [newest];
  while (pages[0].next_cursor) {
    pages.unshift(await store.listMessages(id, { ...options, cursor: pages[0].next_cursor }));
  }
  return { ...newest, messages: pages.flatMap((page) => page.messages) };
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

export function bodyOf(row: Message): Record<string, unknown> {
  const { id, timestamp, parent_id, revision, origin_id, state, draft, ...body } = row;
  return body;
}

/** The role that a framework shows a row under. Hidden rows and tools' own have none. */
export function roleOf({ role, hidden }: Message): UIMessage["role"] | undefined {
  if (hidden === true) return undefined;
  if (role === "developer") return "system";
  return role === "system" || role === "user" || role === "assistant" ? role : undefined;
}

/** The results that are stored apart from their calls, by the id of the row that made the call. */
export type Results = Map<string, Map<string, unknown>>;

export function resultsIn(rows: readonly Message[]): Results {
  const results: Results = new Map();
  const callers = new Map<string | null, string>();
  for (const row of rows) {
    const caller = row.role === "assistant" ? row.id : callers.get(row.parent_id);
    if (caller === undefined) continue;
    callers.set(row.id, caller);
    const parts = partsOf(row);
    const found = results.get(caller) ?? new Map();
    results.set(caller, found);
    if (row.role === "tool") found.set(textIn(row.tool_call_id), textOf(parts));
    for (const part of parts) if (part.kind === "tool" && part.resultOnly) found.set(part.id, part.output);
  }
  return results;
}

/** Says in the AI SDK's parts what a row of any shape holds. Only an assistant's list can be empty. */
export function translate(row: Message, results: Results): UIMessage["parts"] {
  if (row.redacted) return [{ type: "text", text: "[redacted]" }];
  const parts = partsOf(row).flatMap((part, i) =>
    translatePart(part, row, `${row.id}-${i}`, results.get(row.id)),
  );
  return parts.length > 0 || row.role === "assistant" ? parts : [{ type: "text", text: "[empty]" }];
}

function translatePart(
  part: Part,
  { role }: Message,
  spareId: string,
  results?: Map<string, unknown>,
): UIMessage["parts"] {
  switch (part.kind) {
    case "text":
    case "reasoning":
      return [{ type: role === "assistant" ? part.kind : "text", text: part.text }];
    case "image":
    case "file": {
      // An export's own addresses, such as file-service://, lead nowhere.
      if (role !== "system" && /^(data|https?):/.test(part.url)) {
        const fallback = part.kind === "image" ? "image/*" : "application/octet-stream";
        const mediaType = /^data:([^;,]+)/.exec(part.url)?.[1] ?? fallback;
        return [{ type: "file", mediaType, url: part.url, filename: part.name || undefined }];
      }
      const text = part.kind === "file" ? part.text : "";
      return [{ type: "text", text: `[${part.name || "Image"}]\n${text}`.trim() }];
    }
    case "tool": {
      if (part.resultOnly || role !== "assistant") return [];
      const output = part.output ?? results?.get(part.id);
      const call = { toolName: part.name, toolCallId: part.id || spareId, input: inputOf(part.input) };
      return output === undefined
        ? [{ type: "dynamic-tool", ...call, state: "input-available" }]
        : [{ type: "dynamic-tool", ...call, state: "output-available", output }];
    }
    default:
      return [];
  }
}

function inputOf(input: unknown): unknown {
  if (typeof input !== "string") return input ?? {};
  try {
    return JSON.parse(input || "{}");
  } catch {
    return { input };
  }
}
