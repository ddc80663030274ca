import { ChatkeepError } from "chatkeep";
import { hostOf, hub, show } from "../source.ts";
import { store } from "../state.ts";
import { Problem } from "../ui/problem.tsx";
import { act } from "../ui/toast.tsx";
import { Logo } from "./logo.tsx";
import { askForHub } from "./stores.tsx";

/** Stands in for the dashboard while its store cannot be read, and offers the ways on. */
export function Unopened({ error }: { error: unknown }) {
  const code = error instanceof ChatkeepError ? error.code : undefined;
  const closed = code === "store_closed";
  const retry = async () => {
    if (closed) await store.restartStore();
    location.reload();
  };
  return (
    <main class="splash">
      <Logo />
      <h1>{hub ? `The history on ${hostOf(hub)}` : "This browser’s history"} could not be opened</h1>
      <Problem
        error={
          code === "unauthorized"
            ? "The server does not accept this token any more."
            : closed
              ? "It has been erased."
              : error
        }
      />
      <div class="row">
        <button type="button" class="button primary" onClick={() => act(retry)}>
          {closed ? "Start an empty history" : "Try again"}
        </button>
        <button type="button" class="button" onClick={() => askForHub(hub?.url)}>
          {hub ? "Enter a token" : "Connect to a hub"}
        </button>
        {hub && (
          <button type="button" class="button" onClick={() => show("browser")}>
            Show this browser’s history
          </button>
        )}
      </div>
    </main>
  );
}
