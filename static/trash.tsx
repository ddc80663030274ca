import type { Purged, Session } from "chatkeep";
import { useState } from "preact/hooks";
import { Confirm, type Removal } from "./confirm.tsx";
import { useDashboard, usePages } from "./state.ts";
import { SessionSummary } from "./summary.tsx";
import { counted, nameOf } from "./text.ts";

export function Trash() {
  const { store, act } = useDashboard();
  const { pages, more } = usePages((store, cursor) => store.listTrash({ limit: 100, cursor }));
  const [removal, setRemoval] = useState<Removal>();
  if (!pages) return null;
  const { total, token } = pages[0];
  if (total === 0) return <main class="hint">The trash is empty.</main>;

  const listed = pages.flatMap((page) => page.sessions);
  const restore = (session: Session) =>
    act(async () => `Restored “${nameOf(await store.restoreSession(session.id))}”.`);
  const askToErase = (sessions: Session[], count: number, erase: () => Promise<Purged>) =>
    setRemoval({
      question: `Erase ${counted(count, "session")}?`,
      consequence: "This cannot be undone.",
      sessions,
      count,
      verb: "Erase",
      run: async () => `Erased ${counted((await erase()).purged, "session")}.`,
    });

  return (
    <main>
      <section aria-label="Trash">
        <div class="row">
          <h2>{counted(total, "session")} in the trash</h2>
          <button type="button" onClick={() => askToErase(listed, total, () => store.emptyTrash({ token }))}>
            Empty the trash
          </button>
        </div>
        <p class="quiet">A session is erased after 30 days here.</p>
        <ul>
          {listed.map((session) => (
            <li key={session.id} class="row">
              <SessionSummary session={session} />
              <button type="button" onClick={() => restore(session)}>
                Restore
              </button>
              <button
                type="button"
                onClick={() => askToErase([session], 1, () => store.purgeSession(session.id))}
              >
                Erase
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
      {removal && <Confirm removal={removal} onClose={() => setRemoval(undefined)} />}
    </main>
  );
}
