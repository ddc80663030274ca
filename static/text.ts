import type { Message, Session } from "chatkeep";

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

export function when(seconds: number): string {
  return new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function nameOf(session: Session): string {
  return session.title || session.preview || session.id;
}

/** Counts archived messages too, so that a rewound session never looks empty. */
export function sizeOf({ message_count, stored_count }: Session): string {
  const archived = stored_count - message_count;
  if (archived === 0) return counted(message_count, "message");
  return `${message_count.toLocaleString()} live, ${counted(archived, "archived message")}`;
}

/** The readable part of a message. A part that is not text is shown by its type. */
export function textOf({ content, parts, redacted }: Message): string {
  if (redacted === true && content === "") return "[redacted]";
  const body = content ?? parts ?? "";
  if (typeof body === "string") return body;
  if (!Array.isArray(body)) return JSON.stringify(body, null, 2);
  return body
    .map((part) => (typeof part === "string" ? part : (part?.text ?? `[${part?.type ?? "part"}]`)))
    .join("\n");
}
