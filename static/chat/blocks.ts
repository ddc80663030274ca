// Reads a stored message as OpenAI, Anthropic, the AI SDK and chatkeep's importers spell one.
import { textIn as text } from "../transcript/parts.ts";

export type Block =
  | { kind: "text"; text: string }
  | { kind: "image"; url: string }
  | { kind: "call"; id: string; name: string; input: unknown }
  | { kind: "result"; id: string; output: unknown };

type Fields = Record<string, unknown>;

const fields = (value: unknown): Fields =>
  typeof value === "object" && value !== null ? (value as Fields) : {};
const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** What a model can use of a message. Reasoning and parts of unknown kinds are left out. */
export function blocksOf(message: Fields): Block[] {
  const { role, parts, content, tool_call_id, function_call } = message;
  const readings = [
    list(parts).flatMap(part),
    Array.isArray(content) ? content.flatMap(part) : words(asText(content)),
    words(text(message.text, message.refusal)),
    [...list(message.tool_calls), ...(function_call ? [function_call] : [])].map(fields).flatMap(toolCall),
    list(message.toolInvocations).map(fields).flatMap(invocation),
  ];
  // A body may say a thing twice, as `content` beside `parts` does. Of each kind, the first reading counts.
  const blocks = readings.reduce((kept, next) => {
    const known = new Set(kept.map(({ kind }) => kind));
    return kept.concat(next.filter(({ kind }) => !known.has(kind)));
  });
  if ((role === "tool" || role === "function") && !blocks.some(({ kind }) => kind === "result")) {
    return [{ kind: "result", id: text(tool_call_id), output: content }];
  }
  const shown = new Set(blocks.map((block) => block.kind === "image" && block.url));
  const files = list(message.attachments ?? message.experimental_attachments).map(fields);
  // A body that holds its calls' results is a whole reply, whose words rest on them.
  const [, written, , calls] = readings;
  const whole = blocks[0] === written[0] && calls.some(({ kind }) => kind === "result");
  if (whole) blocks.sort((a, b) => Number(calls.includes(b)) - Number(calls.includes(a)));
  return blocks.concat(files.filter(({ url }) => !shown.has(text(url))).flatMap(file));
}

/** A string as it is, a list of text parts as their text, and anything else as JSON. */
export function asText(value: unknown): string {
  if (typeof value === "string" || value == null) return value ?? "";
  const parts = list(value).map(fields);
  const plain = parts.length > 0 && parts.every(({ type }) => type === "text");
  return plain ? parts.map((one) => text(one.text)).join("\n") : JSON.stringify(value);
}

function words(text: string): Block[] {
  return text.trim() ? [{ kind: "text", text }] : [];
}

function part(value: unknown): Block[] {
  if (typeof value === "string") return words(value);
  const one = fields(value);
  const type = text(one.type, "text");
  switch (type) {
    case "text":
    case "input_text":
    case "output_text":
    case "refusal":
      return words(text(one.text, one.value, one.refusal));
    case "image":
    case "image_url":
    case "input_image": {
      const { data, media_type, url } = fields(one.source);
      const inline = data && `data:${media_type};base64,${data}`;
      return image(text(fields(one.image_url).url, one.image_url, one.image, url, inline));
    }
    case "file":
      return file({ ...one, ...fields(one.file) });
    case "tool_use":
      return exchange(one.id, one.name, one.input, undefined);
    case "tool_result":
      return [{ kind: "result", id: text(one.tool_use_id), output: one.content }];
    case "tool-result":
      return [{ kind: "result", id: text(one.toolCallId), output: one.output ?? one.result }];
    case "tool-invocation":
      return invocation(fields(one.toolInvocation));
    default:
      return type === "dynamic-tool" || type.startsWith("tool-") ? invocation(one) : [];
  }
}

function image(url: string): Block[] {
  return /^(data:image\/(png|jpeg|webp|gif)[;,]|https?:)/i.test(url)
    ? [{ kind: "image", url }]
    : words("[Image]");
}

function file(one: Fields): Block[] {
  const isImage = text(one.media_type, one.mediaType, one.contentType).startsWith("image/");
  if (isImage && one.url) return image(text(one.url));
  return words(`[Attachment: ${text(one.name, one.filename, "unnamed")}]\n${text(one.text)}`.trimEnd());
}

function toolCall(call: Fields): Block[] {
  const { name, arguments: input } = fields(call.function ?? call);
  return exchange(call.id, name, input, call.result);
}

/** The AI SDK's record of a call, which holds its result too once there is one. */
function invocation(one: Fields): Block[] {
  const name = text(one.toolName, text(one.type).replace("tool-", ""));
  const output =
    one.state === "output-denied" ? "The user declined this call." : (one.errorText ?? one.output);
  const result = one.preliminary ? undefined : output === undefined ? one.result : output;
  return exchange(one.toolCallId, name, one.input ?? one.args, result);
}

function exchange(id: unknown, name: unknown, input: unknown, output: unknown): Block[] {
  const call: Block = { kind: "call", id: text(id), name: text(name), input };
  return output === undefined ? [call] : [call, { kind: "result", id: text(id), output }];
}
