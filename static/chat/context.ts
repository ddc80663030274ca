// The model's view of a transcript: only what the protocol knows, in an order that every endpoint takes.
import { asText, type Block, blocksOf } from "./blocks.ts";

type Part = { type: "text"; text: string } | { type: "image_url"; image_url: { url: string } };

interface ToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

export type Turn = {
  role: "system" | "user" | "assistant" | "tool";
  content: string | Part[] | null;
  tool_calls?: ToolCall[];
  tool_call_id?: string;
};

type Call = Extract<Block, { kind: "call" }> & { result?: string };

/** What one party says before another speaks, or before a tool answers. */
interface Step {
  role: Turn["role"];
  said: Part[];
  calls: Call[];
}

const roles = new Map<unknown, Turn["role"]>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["assistant", "assistant"],
]);

/** Makes a request's `messages` of a live transcript. Hidden rows and calls that got no result stay out. */
export function contextOf(
  messages: readonly Record<string, unknown>[],
  systemPrompt?: string | null,
): Turn[] {
  const shown = messages.filter(({ hidden }) => hidden !== true);
  const stored = shown[0]?.role === "system" && asText(shown[0].content) === systemPrompt;
  const steps = stepsOf(stored ? shown : [{ role: "system", content: systemPrompt }, ...shown]);

  let lastId = 0;
  return settled(steps).flatMap(({ role, said, calls }): Turn[] => {
    const content = contentOf(said);
    if (calls.length === 0) return [{ role, content }];
    // Stored ids may be missing, repeated or too long. Nine letters and digits suit every endpoint.
    const ids = calls.map(() => `call${String(++lastId).padStart(5, "0")}`);
    return [
      { role, content, tool_calls: calls.map((call, i) => toolCall(call, ids[i])) },
      ...calls.map(({ result = "" }, i): Turn => ({ role: "tool", tool_call_id: ids[i], content: result })),
    ];
  });
}

function stepsOf(messages: Record<string, unknown>[]): Step[] {
  const steps: Step[] = [];
  /** The calls that a result may still answer. */
  let open: Call[] = [];
  let answered = false;
  for (const message of messages) {
    const role = roles.get(message.role);
    for (const block of blocksOf(message)) {
      if (block.kind === "result") {
        const place = open.findIndex(({ id }) => id === block.id);
        if (place >= 0) open.splice(place, 1)[0].result = asText(block.output);
        answered = true;
        continue;
      }
      if (!role) continue;
      // Calls that follow one another were made together, even if each is stored beside its result.
      if (steps.at(-1)?.role !== role || (answered && block.kind !== "call")) {
        steps.push({ role, said: [], calls: [] });
        answered = false;
        if (role !== "assistant") open = [];
      }
      const step = steps[steps.length - 1];
      if (block.kind !== "call") {
        step.said.push(partOf(block, role));
      } else if (role === "assistant") {
        step.calls.push(block);
        open.push(block);
      }
    }
  }
  return steps;
}

/** Drops unanswered calls, and joins a party's turns in a row, as many models demand that the parties alternate. */
function settled(steps: Step[]): Step[] {
  const kept: Step[] = [];
  for (const { role, said, calls } of steps) {
    const finished = calls.filter(({ result }) => result !== undefined);
    if (said.length === 0 && finished.length === 0) continue;
    const last = kept.at(-1);
    if (last?.role === role && last.calls.length === 0) {
      last.said.push(...said);
      last.calls = finished;
    } else {
      kept.push({ role, said, calls: finished });
    }
  }
  return kept;
}

function partOf(block: Extract<Block, { kind: "text" | "image" }>, role: Turn["role"]): Part {
  if (block.kind === "text") return { type: "text", text: block.text };
  return role === "user"
    ? { type: "image_url", image_url: { url: block.url } }
    : { type: "text", text: "[Image]" };
}

function contentOf(said: Part[]): Turn["content"] {
  if (said.length === 0) return null;
  return said.every((part) => part.type === "text") ? said.map(({ text }) => text).join("\n\n") : said;
}

function toolCall({ name, input }: Call, id: string): ToolCall {
  const usable = name.replace(/[^\w-]/g, "_").slice(0, 64) || "tool";
  return { id, type: "function", function: { name: usable, arguments: asObjectJson(input) } };
}

/** Endpoints parse a call's arguments, which an import may hold as bare code. */
function asObjectJson(input: unknown): string {
  const json = typeof input === "string" ? input || "{}" : JSON.stringify(input ?? {});
  try {
    if (JSON.parse(json)?.constructor === Object) return json;
  } catch {
    // It is wrapped below.
  }
  return JSON.stringify({ input });
}
