import { useState } from "preact/hooks";
import { usePages } from "./state.ts";
import { SessionSummary } from "./summary.tsx";
import { counted } from "./text.ts";
import { Transcript } from "./transcript.tsx";

export function Sessions() {
  const [shown, setShown] = useState<string>();
  const { pages, more } = usePages((store, cursor) =>
    store.listSessions({ archived: "include", limit: 100, cursor }),
  );
  if (!pages) return null;
  if (pages[0].total === 0) {
    return <main class="hint">No sessions yet. Import a Hermes or OpenAI JSONL file to begin.</main>;
  }
  const sessions = pages.flatMap((page) => page.sessions);
  const chosen = sessions.find((session) => session.id === shown);
  return (
    <main class="split">
      <section aria-label="Sessions">
        <h2>{counted(pages[0].total, "session")}</h2>
        <ul>
          {sessions.map((session) => (
            <li key={session.id}>
              <button type="button" aria-pressed={session.id === shown} onClick={() => setShown(session.id)}>
                <SessionSummary session={session} />
              </button>
            </li>
          ))}
        </ul>
        {more && (
          <button type="button" onClick={more}>
            Show more
          </button>
        )}
      </section>
      {chosen ? (
        <Transcript key={shown} session={chosen} />
      ) : (
        <p class="hint">Choose a session to read it.</p>
      )}
    </main>
  );
}
