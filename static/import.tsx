import type { ImportProgress, ImportReport } from "chatkeep";
import { useRef, useState } from "preact/hooks";
import { useDashboard } from "./state.ts";
import { counted } from "./text.ts";

const skipsShown = 5;

export function ImportButton() {
  const { store, act } = useDashboard();
  const picker = useRef<HTMLInputElement>(null);
  const [percent, setPercent] = useState<number>();

  async function importFile(input: HTMLInputElement) {
    const file = input.files?.[0];
    if (!file) return;
    input.value = ""; // so that choosing the same file again is a change
    const onProgress = (p: ImportProgress) => setPercent(Math.floor((100 * p.bytes) / p.total_bytes));
    setPercent(0);
    await act(async () => describe(await store.import(file, { onProgress })));
    setPercent(undefined);
  }

  return (
    <>
      <input ref={picker} type="file" hidden onChange={(event) => importFile(event.currentTarget)} />
      <button type="button" disabled={percent !== undefined} onClick={() => picker.current?.click()}>
        {percent === undefined ? "Import a file" : `Importing ${percent}%`}
      </button>
    </>
  );
}

function describe(report: ImportReport): string {
  const { imported, merged, unchanged, messages, skipped, skipped_omitted = 0 } = report;
  const unlisted = skipped.length + skipped_omitted - skipsShown;
  return [
    `Imported ${counted(imported, "session")} and ${counted(messages, "message")}.`,
    merged > 0 && `Updated ${counted(merged, "session")}.`,
    unchanged > 0 && `Already had ${counted(unchanged, "session")}.`,
    ...skipped.slice(0, skipsShown).map((s) => `Skipped ${s.id || `record ${s.index + 1}`}: ${s.reason}`),
    unlisted > 0 && `Skipped ${counted(unlisted, "more record")}.`,
  ]
    .filter(Boolean)
    .join("\n");
}
