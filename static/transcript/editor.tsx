// The editing of a turn. What has been typed outlives the view, which is dropped when it scrolls out of sight.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { act } from "../ui/toast.tsx";
import { useValue, Value } from "../ui/value.ts";

/** It is `fresh` until its editor has taken the focus. */
type Edit = Value<{ text: string; fresh?: boolean } | undefined>;

const edits = new Map<string, Edit>();

export function editOf(session: string, message: string): Edit {
  const key = JSON.stringify([session, message]);
  const edit: Edit = edits.get(key) ?? new Value(undefined);
  edits.set(key, edit);
  return edit;
}

export function Editor({ edit, save }: { edit: Edit; save(text: string): Promise<unknown> }) {
  const { text: typed = "", fresh } = useValue(edit) ?? {};
  const [busy, setBusy] = useState(false);
  const box = useRef<HTMLTextAreaElement>(null);
  const close = () => edit.set(undefined);
  useLayoutEffect(() => {
    if (!fresh) return;
    box.current?.focus();
    box.current?.setSelectionRange(typed.length, typed.length);
    edit.set({ text: typed });
  }, []);

  async function submit(event: Event) {
    event.preventDefault();
    if (busy || !typed.trim()) return;
    setBusy(true);
    await act(() => save(typed).then(close)); // a failure leaves the text here
    setBusy(false);
  }

  function press(event: KeyboardEvent) {
    if (event.isComposing) return;
    if (event.key === "Escape") close();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit(event);
  }

  return (
    <form class="editor" aria-busy={busy} onSubmit={submit}>
      <textarea
        ref={box}
        class="input"
        aria-label="Edit message"
        dir="auto"
        rows={3}
        value={typed}
        onInput={(event) => edit.set({ text: event.currentTarget.value })}
        onKeyDown={press}
      />
      <div class="row">
        <span class="muted">The original is kept as a version.</span>
        <button type="button" class="button small" onClick={close}>
          Cancel
        </button>
        <button type="submit" class="button primary small" disabled={busy || !typed.trim()}>
          Save and send
        </button>
      </div>
    </form>
  );
}
