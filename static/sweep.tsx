import { useState } from "preact/hooks";
import { Confirm, type Removal } from "./confirm.tsx";
import { useDashboard, useRead } from "./state.ts";
import { counted } from "./text.ts";

export function SweepButton() {
  const { store } = useDashboard();
  const [preview] = useRead((store) => store.previewEmpty());
  const [removal, setRemoval] = useState<Removal>();
  if (!preview) return null;

  const { count, sessions, token } = preview;
  const ask = () =>
    setRemoval({
      question: `Delete ${counted(count, "empty session")}?`,
      consequence: "An empty session has ended and holds no message, live or archived. It goes to the trash.",
      sessions,
      count,
      verb: "Move to trash",
      async run() {
        const { deleted } = await store.deleteEmpty({ token });
        const spared = deleted < count ? ` Kept ${count - deleted} that changed since the preview.` : "";
        return `Moved ${counted(deleted, "empty session")} to the trash.${spared}`;
      },
    });

  return (
    <>
      <button type="button" disabled={count === 0} onClick={ask}>
        Delete empty ({count})
      </button>
      {removal && <Confirm removal={removal} onClose={() => setRemoval(undefined)} />}
    </>
  );
}
