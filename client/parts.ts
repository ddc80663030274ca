// Reads what can be shown out of a message. Its body is any JSON, in the shape of whichever app wrote it.
import type { Message } from "./types.ts";

export type Part =
  | { kind: "text" | "reasoning"; text: string }
  | { kind: "image"; url: string; name: string }
  | { kind: "file"; name: string; text: string; url: string }
  | { kind: "tool"; id: string; resultOnly: boolean; name: string; input?: unknown; output?: unknown }
  | { kind: "other"; name: string; value: unknown };

type Fields = Record<string, unknown>;

const fields = (value: unknown) => (typeof value === "object" && value !== null ? value : {}) as Fields;
const list = (value: unknown): unknown[] => (value == null ? [] : Array.isArray(value) ? value : [value]);

/** The first of these that is a string with something in it. */
export function textIn(...values: unknown[]): string {
  return values.find((value): value is string => typeof value === "string" && value !== "") ?? "";
}

export function partsOf(message: Message): Part[] {
  const { parts, content, reasoning, reasoning_content, thinking, text, refusal } = message;
  const body = list(Array.isArray(parts) && parts.length > 0 ? parts : (content ?? text ?? refusal)).flatMap(
    part,
  );
  const thought = body.some(({ kind }) => kind === "reasoning")
    ? ""
    : textIn(reasoning, reasoning_content, thinking);
  const all: Part[] = [
    { kind: "reasoning", text: thought },
    ...list(message.attachments).map(file),
    ...body,
    ...[message.tool_calls, message.function_call, message.toolInvocations].flatMap(list).map(tool),
  ];
  return all.filter((part) => (part.kind === "text" || part.kind === "reasoning" ? part.text.trim() : true));
}

export function textOf(parts: Part[]): string {
  return parts.flatMap((part) => (part.kind === "text" ? part.text : [])).join("\n\n");
}

function part(value: unknown): Part[] {
  if (typeof value === "string") return [{ kind: "text", text: value }];
  const given = fields(value);
  const type = textIn(given.type);
  if (type === "step-start") return [];
  if (type === "reasoning" || type === "thinking") {
    return [{ kind: "reasoning", text: textIn(given.text, given.thinking, given.reasoning) }];
  }
  if (/^(tool[-_]|dynamic-tool)/.test(type)) return [tool(given.toolInvocation ?? given)];
  if (/^(input_)?(image|image_url|file)$/.test(type)) return [file(given)];
  const text = given.text ?? given.refusal;
  if (typeof text === "string") return [{ kind: "text", text }];
  return [{ kind: "other", name: type || "data", value }];
}

function tool(value: unknown): Part {
  const call = { ...fields(value), ...fields(fields(value).function) };
  return {
    kind: "tool",
    id: textIn(call.id, call.toolCallId, call.tool_use_id),
    resultOnly: /^tool[-_]result$/.test(textIn(call.type)),
    name: textIn(call.name, call.toolName, /^tool-(.+)/.exec(textIn(call.type))?.[1], "Tool"),
    input: call.arguments ?? call.input ?? call.args,
    output: call.result ?? call.output ?? call.errorText ?? call.content,
  };
}

function file(value: unknown): Part {
  const given = { ...fields(value), ...fields(fields(value).source), ...fields(fields(value).file) };
  const type = textIn(given.media_type, given.mediaType, given.contentType);
  const inline = typeof given.data === "string" && `data:${type};base64,${given.data}`;
  const url = textIn(
    given.url,
    fields(given.image_url).url,
    given.image_url,
    given.image,
    given.file_data,
    inline,
  );
  const name = textIn(given.name, given.filename);
  const isImage =
    type.startsWith("image/") ||
    url.startsWith("data:image/") ||
    textIn(fields(value).type).includes("image");
  return isImage && url
    ? { kind: "image", url, name }
    : { kind: "file", name: name || "Attachment", text: textIn(given.text), url };
}
