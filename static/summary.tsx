import type { Session } from "chatkeep";
import { nameOf, sizeOf, when } from "./text.ts";

export function SessionSummary({ session }: { session: Session }) {
  const flags = [session.pinned && "pinned", session.archived && "archived"];
  return (
    <span class="summary">
      <strong dir="auto">{nameOf(session)}</strong>
      <span class="quiet">
        {[sizeOf(session), when(session.last_active), ...flags].filter(Boolean).join(" · ")}
      </span>
    </span>
  );
}
