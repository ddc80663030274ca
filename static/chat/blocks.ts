// What a model can use of a message's parts.
import type { Message } from "chatkeep";
import { type Part, partsOf, textIn } from "../../client/parts.ts";

export type Block =
  | { kind: "text"; text: string }
  | { kind: "image"; url: string }
  | { kind: "call"; id: string; name: string; input: unknown }
  | { kind: "result"; id: string; output: unknown };

export function blocksOf(message: Partial<Message>): Block[] {
  const parts = partsOf(message as Message);
  const isResult = message.role === "tool" || message.role === "function";
  if (isResult && !parts.some(({ kind }) => kind === "tool")) {
    return [{ kind: "result", id: textIn(message.tool_call_id), output: message.content }];
  }
  // A body whose calls hold their results is a whole reply, and its words rest on them.
  if (Array.isArray(message.tool_calls) && message.tool_calls.some((call) => call?.result != null)) {
    parts.sort((a, b) => Number(b.kind === "tool") - Number(a.kind === "tool"));
  }
  // The AI SDK once kept a call both in `parts` and in `toolInvocations`.
  const seen = new Set<string>();
  const isNew = (part: Part) =>
    part.kind !== "tool" || !part.id || part.resultOnly || (!seen.has(part.id) && seen.add(part.id));
  return parts.filter(isNew).flatMap(usable);
}

/** A string as it is, a list of text parts as their text, and anything else as JSON. */
export function asText(value: unknown): string {
  if (typeof value === "string" || value == null) return value ?? "";
  const plain = Array.isArray(value) && value.length > 0 && value.every((part) => part?.type === "text");
  return plain ? value.map(({ text }) => text).join("\n") : JSON.stringify(value);
}

const sendable = /^(data:image\/(png|jpeg|webp|gif)[;,]|https?:)/i;

function usable(part: Part): Block[] {
  switch (part.kind) {
    case "text":
      return [{ kind: "text", text: part.text }];
    case "image":
      return [sendable.test(part.url) ? { kind: "image", url: part.url } : { kind: "text", text: "[Image]" }];
    case "file":
      return [{ kind: "text", text: `[Attachment: ${part.name}]\n${part.text}`.trimEnd() }];
    case "tool": {
      const { id, name, input, output } = part;
      const result: Block = { kind: "result", id, output };
      if (part.resultOnly) return [result];
      return [{ kind: "call", id, name, input }, ...(output === undefined ? [] : [result])];
    }
    default:
      return [];
  }
}
