import type { Session } from "chatkeep";
import { Archive, ArchiveRestore, Download, Pin, PinOff, Trash2, X } from "lucide";
import { archive, exportChats, pin, trash } from "../actions.tsx";
import { store, useRead } from "../state.ts";
import { figure } from "../text.ts";
import { IconButton } from "../ui/icon.tsx";
import { act } from "../ui/toast.tsx";

/** What can be done to the selected chats. */
export function SelectionBar(props: { chosen: Session[]; selectAll: () => unknown; done: () => void }) {
  const { chosen } = props;
  const ids = chosen.map(({ id }) => id);
  const [pinned, archived] = [chosen.every((s) => s.pinned), chosen.every((s) => s.archived)].map(
    (all) => all && chosen.length > 0,
  );
  const finishing = (run: () => unknown) => ({
    disabled: chosen.length === 0,
    onClick: () => act(() => Promise.resolve(run()).then(props.done)),
  });
  return (
    <div class="list-bar selecting" role="toolbar" aria-label="Selection">
      <IconButton icon={X} label="Stop selecting" onClick={props.done} />
      <strong class="clip">{figure(chosen.length)} selected</strong>
      <button
        type="button"
        class="button quiet small"
        aria-label="Select all"
        onClick={() => act(props.selectAll)}
      >
        All
      </button>
      <IconButton
        icon={pinned ? PinOff : Pin}
        label={pinned ? "Unpin" : "Pin"}
        {...finishing(() => pin(chosen, !pinned))}
      />
      <IconButton
        icon={archived ? ArchiveRestore : Archive}
        label={archived ? "Unarchive" : "Archive"}
        {...finishing(() => archive(chosen, !archived))}
      />
      <IconButton
        icon={Download}
        label="Export"
        disabled={ids.length === 0}
        onClick={() => exportChats(ids)}
      />
      <IconButton icon={Trash2} label="Move to trash" {...finishing(() => trash(ids))} />
    </div>
  );
}

/** Opens the preview of the empty sweep. Unless it is shown `always`, it goes when there is nothing to sweep. */
export function DeleteEmpty({ class: style, always }: { class: string; always?: boolean }) {
  const count = useRead(async () => (await store.previewEmpty()).count).value;
  if (count === undefined || (count === 0 && !always)) return null;
  const preview = async () => (await import("../pages/sweep.tsx")).previewEmpty();
  return (
    <button type="button" class={style} disabled={count === 0} onClick={() => act(preview)}>
      Delete empty ({figure(count)})
    </button>
  );
}
