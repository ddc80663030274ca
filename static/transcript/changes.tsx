// What can be done to the turns of a chat.
import type { Session } from "chatkeep";
import { chatHref, navigate, withQuery } from "../route.ts";
import { store } from "../state.ts";
import { confirm } from "../ui/dialog.tsx";
import { toast } from "../ui/toast.tsx";
import type { Fold, Row } from "./arrange.ts";

/** Shows the branch through a message or, with none, the live one. It changes nothing in the store. */
export function showBranch(message = ""): void {
  navigate(withQuery({ message }), { replace: true });
}

/** The chat client, for a change that makes a new live branch. */
export function chatClient() {
  showBranch();
  return import("../chat/index.tsx");
}

export async function rewind({ id }: Session, row: Row): Promise<void> {
  const { version } = await store.rewind(id, { message_id: row.id, confirm_empty_truncate: true });
  showBranch();
  toast("Rewound. The later turns are kept.", {
    undo: () => store.restore(id, { expected_version: version }),
  });
}

export async function remove({ id }: Session, row: Row): Promise<void> {
  await store.removeMessage(id, row.id);
  showBranch();
  toast("Removed the message.", { undo: () => store.restore(id, { message_id: row.id }) });
}

export async function restore({ id }: Session, { state, rows }: Pick<Fold, "state" | "rows">): Promise<void> {
  // A removal is taken back one message at a time. Any other run returns with its last turn.
  for (const row of state === "removed" ? rows : rows.slice(-1))
    await store.restore(id, { message_id: row.id });
  toast("Restored to the chat.");
}

export async function fork(session: Session, row: Row): Promise<void> {
  const { id } = await store.forkSession(session.id, {
    message_id: row.id,
    title: session.title ? `${session.title} (fork)` : undefined,
  });
  navigate(chatHref(id));
  toast("Forked into a new chat.", {
    async undo() {
      await store.deleteSession(id);
      navigate(chatHref(session.id));
    },
  });
}

export async function redact({ id }: Session, row: Row): Promise<void> {
  const warning = (
    <>
      <p>
        Its text is erased for good: from every version, every fork and the search index. This cannot be
        undone.
      </p>
      <p class="notice kept">
        The chat’s title or a reply may quote it, and those are not changed. Search for the text afterwards.
      </p>
    </>
  );
  if (!(await confirm("Redact this message?", warning, "Redact"))) return;
  await store.redactMessage(id, row.id, { confirm: true });
  toast("The message’s text is erased.");
}
