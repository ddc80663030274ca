import type { Session } from "chatkeep";
import { Fragment } from "preact";
import { useEffect } from "preact/hooks";
import { archive, pin, rename, trash } from "../actions.tsx";
import { stepThroughList } from "../list/list.tsx";
import { focusSearch, stepThroughHits } from "../list/search.tsx";
import { navigate, route } from "../route.ts";
import { store } from "../state.ts";
import { Dialog, showDialog } from "../ui/dialog.tsx";
import { act, undoLast } from "../ui/toast.tsx";

const onOpenChat = (run: (session: Session) => unknown) => async () => {
  const { page, id } = route.get();
  if (page === "chat" && id) await run(await store.getSession(id));
};

/** Until the dialog is there, the first letters of the title must not be taken for shortcuts. */
let renaming = false;

async function renameOpenChat(): Promise<void> {
  renaming = true;
  await onOpenChat(rename)().finally(() => {
    renaming = false;
  });
}

const step = (by: number) => () => (route.get().query.has("q") ? stepThroughHits(by) : stepThroughList(by));

const shortcuts: [key: string, label: string, run: () => unknown][] = [
  ["/", "Search (also Ctrl or ⌘ K)", focusSearch],
  ["n", "New chat", () => navigate("#/new")],
  ["j", "Next chat or result", step(1)],
  ["k", "Previous chat or result", step(-1)],
  ["r", "Rename this chat", renameOpenChat],
  ["p", "Pin or unpin it", onOpenChat((session) => pin([session], !session.pinned))],
  ["e", "Archive or unarchive it", onOpenChat((session) => archive([session], !session.archived))],
  ["#", "Move it to the trash", onOpenChat(({ id }) => trash([id]))],
  ["z", "Undo", undoLast],
  ["?", "Show these shortcuts", showShortcuts],
];

export function useShortcuts(): void {
  useEffect(() => {
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}

function press(event: KeyboardEvent): void {
  if (event.defaultPrevented || renaming || document.querySelector("dialog[open], :popover-open")) return;
  const command = event.ctrlKey || event.metaKey;
  const typing =
    event.target instanceof Element && event.target.matches("input:not([type=checkbox]), textarea, select");
  const key = command ? event.key === "k" && "/" : !typing && !event.altKey && event.key;
  const run = shortcuts.find(([name]) => name === key)?.[2];
  if (!run) return;
  event.preventDefault();
  act(run);
}

export function showShortcuts(): void {
  showDialog((close) => (
    <Dialog title="Keyboard shortcuts" onClose={close}>
      <dl class="facts">
        {shortcuts.map(([key, label]) => (
          <Fragment key={key}>
            <dt>{label}</dt>
            <dd>
              <kbd>{key}</kbd>
            </dd>
          </Fragment>
        ))}
      </dl>
    </Dialog>
  ));
}
