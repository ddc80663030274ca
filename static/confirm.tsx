import type { Session } from "chatkeep";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useDashboard } from "./state.ts";
import { SessionSummary } from "./summary.tsx";

/** A removal that waits for a yes. */
export interface Removal {
  question: string;
  consequence: string;
  /** The first of the `count` sessions that it takes. */
  sessions: Session[];
  count: number;
  verb: string;
  run(): Promise<string>;
}

export function Confirm({ removal, onClose }: { removal: Removal; onClose(): void }) {
  const { act } = useDashboard();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const unlisted = removal.count - removal.sessions.length;
  return (
    <dialog ref={dialog} aria-label={removal.question} onClose={onClose}>
      <h2>{removal.question}</h2>
      <p>{removal.consequence}</p>
      <ul>
        {removal.sessions.map((session) => (
          <li key={session.id}>
            <SessionSummary session={session} />
          </li>
        ))}
      </ul>
      {unlisted > 0 && <p>and {unlisted.toLocaleString()} more</p>}
      <form method="dialog">
        <button type="submit">Cancel</button>
        <button type="submit" class="danger" onClick={() => act(removal.run)}>
          {removal.verb}
        </button>
      </form>
    </dialog>
  );
}
