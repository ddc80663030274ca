import type { Message, Session } from "chatkeep";
import { useDashboard, usePages } from "./state.ts";
import { nameOf, sizeOf, textOf, when } from "./text.ts";

/** A session's messages in every state. */
export function Transcript({ session }: { session: Session }) {
  const { id } = session;
  const { store, act } = useDashboard();
  const { pages, more } = usePages((store, cursor) =>
    store.listMessages(id, { include: "all", limit: 200, cursor }),
  );
  if (!pages) return null;

  const restore = (message_id: string) =>
    act(async () => {
      await store.restore(id, { message_id, expected_version: session.version });
      return "Restored. Whatever it replaced is still stored.";
    });
  const trash = () =>
    act(async () => {
      await store.deleteSession(id);
      return `Moved “${nameOf(session)}” to the trash.`;
    });

  return (
    <section aria-label="Transcript">
      <div class="row">
        <h2 dir="auto">{nameOf(session)}</h2>
        <button type="button" onClick={trash}>
          Move to trash
        </button>
      </div>
      <p class="quiet">
        {[sizeOf(session), session.source, session.model, session.end_reason].filter(Boolean).join(" · ")}
      </p>
      {more && (
        <button type="button" onClick={more}>
          Show earlier messages
        </button>
      )}
      {pages
        .toReversed()
        .flatMap((page) => page.messages)
        .map((message) => (
          <Turn key={message.id} message={message} onRestore={() => restore(message.id)} />
        ))}
    </section>
  );
}

function Turn({ message, onRestore }: { message: Message; onRestore(): void }) {
  const archived = message.state !== "live";
  return (
    <article class={archived ? "archived" : undefined}>
      <div class="row">
        <span>
          <strong>{message.role}</strong> <span class="quiet">{when(message.timestamp)}</span>{" "}
          {archived && <mark>{message.state}</mark>}
        </span>
        {archived && (
          <button type="button" onClick={onRestore}>
            Restore
          </button>
        )}
      </div>
      <p dir="auto">{textOf(message)}</p>
      {message.tool_calls != null && (
        <details>
          <summary>Tool calls</summary>
          <pre>{JSON.stringify(message.tool_calls, null, 2)}</pre>
        </details>
      )}
    </article>
  );
}
