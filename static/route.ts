// Addresses are fragments, such as #/chat/ID?message=ID, so that any static host can serve them.
import { Value } from "./ui/value.ts";

export interface Route {
  /** The first segment: "" for the start, "chat", "new", "settings" and so on. */
  page: string;
  id?: string;
  query: URLSearchParams;
}

export const route = new Value(parse());

addEventListener("hashchange", () => route.set(parse()));

export function navigate(href: string, { replace = false } = {}): void {
  if (href !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", href);
  route.set(parse());
}

/** Does `work`, and then goes where it says, unless the user has gone elsewhere meanwhile. */
export async function navigateAfter(work: () => Promise<string | undefined>, options?: { replace: boolean }) {
  const { page, id } = route.get();
  const href = await work();
  if (href && page === route.get().page && id === route.get().id) navigate(href, options);
}

export function chatHref(sessionId: string, messageId?: string | null): string {
  return `#/chat/${encodeURIComponent(sessionId)}${messageId ? `?message=${encodeURIComponent(messageId)}` : ""}`;
}

function parse(): Route {
  const [, page = "", id, query] = /^#\/([^/?]*)(?:\/([^?]+))?\??(.*)/.exec(location.hash) ?? [];
  try {
    return { page, id: id && decodeURIComponent(id), query: new URLSearchParams(query) };
  } catch {
    return { page, id, query: new URLSearchParams(query) }; // a lone % stands for itself
  }
}

/** The current address with some of its query changed. An empty value takes a name out. */
export function withQuery(changes: Record<string, string>, href = location.hash): string {
  const [path, ...rest] = (href || "#/").split("?");
  const query = new URLSearchParams(rest.join("?"));
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return query.size > 0 ? `${path}?${query}` : `${path}`;
}
