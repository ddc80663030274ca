import { ChatkeepError } from "chatkeep";
import { useState } from "preact/hooks";
import { SearchResults } from "./search.tsx";
import { usePages, useRead } from "./state.ts";
import { SessionSummary } from "./summary.tsx";
import { counted } from "./text.ts";
import { Transcript } from "./transcript.tsx";

export function Sessions() {
  const [shown, setShown] = useState<string>();
  const [typed, setTyped] = useState("");
  const [read] = useRead(
    async (store) => (shown ? store.getSession(shown).catch(unlessGone) : undefined),
    shown,
  );
  const { pages, more } = usePages((store, cursor) =>
    store.listSessions({ archived: "include", limit: 100, cursor }),
  );
  if (!pages) return null;
  if (pages[0].total === 0) {
    return <main class="hint">No sessions yet. Import a backup or another tool’s export to begin.</main>;
  }
  const sessions = pages.flatMap((page) => page.sessions);
  const chosen = read?.deleted_at === null ? read : undefined;
  return (
    <main class="split">
      <section aria-label="Sessions">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search"
          maxLength={2000}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        {typed.trim() ? (
          <SearchResults typed={typed} onChoose={setShown} />
        ) : (
          <>
            <h2>{counted(pages[0].total, "session")}</h2>
            <ul>
              {sessions.map((session) => (
                <li key={session.id}>
                  <button
                    type="button"
                    aria-pressed={session.id === shown}
                    onClick={() => setShown(session.id)}
                  >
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
          </>
        )}
      </section>
      {chosen ? (
        <Transcript key={chosen.id} session={chosen} />
      ) : (
        <p class="hint">Choose a session to read it.</p>
      )}
    </main>
  );
}

function unlessGone(error: unknown): undefined {
  if (!(error instanceof ChatkeepError && error.code === "not_found")) throw error;
}
