import { useState } from "preact/hooks";
import { ExportButton } from "./export.tsx";
import { ImportButton } from "./import.tsx";
import { Sessions } from "./sessions.tsx";
import { leaveServer, type Source } from "./source.ts";
import { type Dashboard, DashboardContext } from "./state.ts";
import { SweepButton } from "./sweep.tsx";
import { reason } from "./text.ts";
import { Trash } from "./trash.tsx";

export function App({ store, onServer }: Source) {
  const [view, setView] = useState("Sessions");
  const [generation, setGeneration] = useState(0);
  const [notice, setNotice] = useState({ text: "", failed: false });

  const fail = (error: unknown) => setNotice({ text: reason(error), failed: true });
  const act: Dashboard["act"] = async (action) => {
    await action().then((text) => setNotice({ text, failed: false }), fail);
    setGeneration((n) => n + 1);
  };

  return (
    <DashboardContext.Provider value={{ store, generation, act, fail }}>
      <header>
        <h1>chatkeep</h1>
        <span class="quiet">{onServer ? `on the server at ${location.host}` : "in this browser"}</span>
        <nav>
          {["Sessions", "Trash"].map((name) => (
            <button key={name} type="button" aria-pressed={view === name} onClick={() => setView(name)}>
              {name}
            </button>
          ))}
        </nav>
        {onServer && (
          <button type="button" onClick={leaveServer}>
            Show this browser’s history
          </button>
        )}
        <ImportButton />
        <ExportButton />
        <SweepButton />
      </header>
      <p role="status">{!notice.failed && notice.text}</p>
      <p role="alert">{notice.failed && notice.text}</p>
      {view === "Trash" ? <Trash /> : <Sessions />}
    </DashboardContext.Provider>
  );
}
