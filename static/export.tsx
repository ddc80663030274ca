import { useState } from "preact/hooks";
import { useDashboard } from "./state.ts";

/** Downloads the lossless export. An export that fails downloads nothing. */
export function ExportButton() {
  const { store, act } = useDashboard();
  const [busy, setBusy] = useState(false);

  async function download() {
    setBusy(true);
    await act(async () => {
      const link = document.createElement("a");
      link.href = URL.createObjectURL(await new Response(await store.export()).blob());
      link.download = `chatkeep-${new Date().toISOString().slice(0, 10)}.jsonl`;
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
      return `Exported everything, the trash included, as ${link.download}.`;
    });
    setBusy(false);
  }

  return (
    <button type="button" disabled={busy} onClick={download}>
      {busy ? "Exporting" : "Export"}
    </button>
  );
}
