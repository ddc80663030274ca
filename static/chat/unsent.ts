// What has been typed and not sent. It outlives a visit to another chat, and is never written to disk.
import { Value } from "../ui/value.ts";
import type { Attachment } from "./images.ts";

export interface Unsent {
  text: string;
  images: Attachment[];
}

export const nothing: Unsent = { text: "", images: [] };

const bySession = new Map<string | null, Value<Unsent>>();

export function unsentIn(sessionId: string | null): Value<Unsent> {
  const unsent = bySession.get(sessionId) ?? new Value(nothing);
  bySession.set(sessionId, unsent);
  return unsent;
}

export function isBlank({ text, images }: Unsent): boolean {
  return !text.trim() && images.length === 0;
}

/** A message's `content`. */
export function contentOf({ text, images }: Unsent): unknown {
  if (images.length === 0) return text;
  const parts = images.map(({ url }) => ({ type: "image_url", image_url: { url } }));
  return text.trim() ? [{ type: "text", text }, ...parts] : parts;
}

addEventListener("beforeunload", (event) => {
  if ([...bySession.values()].some((unsent) => !isBlank(unsent.get()))) event.preventDefault();
});
