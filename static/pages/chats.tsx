import type { Session } from "chatkeep";
import type { ComponentChildren } from "preact";
import { chatHref } from "../route.ts";
import { nameOf, sizeOf, sourceName, when } from "../text.ts";

/** A chat in a list of those that a sweep would take, or has taken. */
export function ChatLine({ session, children }: { session: Session; children?: ComponentChildren }) {
  const { id, source, deleted_at, last_active } = session;
  const date = deleted_at ? `deleted ${when(deleted_at, "date")}` : when(last_active, "date");
  return (
    <li>
      <a href={chatHref(id)}>
        <strong class="clip" dir="auto">
          {nameOf(session)}
        </strong>
        <span class="muted">
          {[source && sourceName(source), sizeOf(session), date].filter(Boolean).join(" · ")}
        </span>
      </a>
      {children}
    </li>
  );
}
