import "./lock.css";
import { Logo } from "../shell/logo.tsx";
import { askForHub } from "../shell/stores.tsx";
import { PassphraseField, PassphraseForm } from "./form.tsx";

/** Stands in for the dashboard until it has been given the passphrase. */
export function Unlock({ open }: { open: (passphrase: string) => Promise<void> }) {
  return (
    <main class="splash unlock">
      <Logo />
      <h1>Your history is locked</h1>
      <PassphraseForm verb="Unlock" working="Unlocking…" onSubmit={(typed) => open(typed("current"))}>
        <PassphraseField label="Passphrase" name="current" first />
      </PassphraseForm>
      <details class="muted">
        <summary>Forgotten it?</summary>
        <p>
          Nobody can open this history without its passphrase. To start again, clear this site’s data in the
          browser’s settings, then import a backup or sync from your hub.
        </p>
        <button type="button" class="button quiet" onClick={() => askForHub()}>
          Connect to a hub instead
        </button>
      </details>
    </main>
  );
}
