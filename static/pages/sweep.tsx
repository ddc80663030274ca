// The preview that stands before every sweep.
import type { PruneOptions, Selection, Session } from "chatkeep";
import { untrash } from "../actions.tsx";
import { store } from "../state.ts";
import { counted, figure } from "../text.ts";
import { confirm } from "../ui/dialog.tsx";
import { toast } from "../ui/toast.tsx";
import { ChatLine } from "./chats.tsx";

interface Preview {
  count: number;
  sessions: Session[];
  token: string | null;
}

export async function previewEmpty(): Promise<void> {
  const rule =
    "These have ended without a single message. A chat with rewound or compacted turns is never among them.";
  await offer(
    await store.previewEmpty(),
    "empty chat",
    rule,
    async (shown) => (await store.deleteEmpty(shown)).deleted,
  );
}

export async function previewPrune(filter: PruneOptions): Promise<void> {
  const { matched, sessions, token } = await store.prune({ ...filter, dry_run: true });
  const rule = "These go to the trash with all their messages.";
  await offer(
    { count: matched, sessions, token },
    "old chat",
    rule,
    async (shown) => (await store.prune(shown)).removed,
  );
}

/** The ids keep the sweep to the chats on show, and the token spares any of them that has changed since. */
async function offer(
  { count, sessions, token }: Preview,
  noun: string,
  rule: string,
  sweep: (shown: Selection) => Promise<number>,
) {
  if (count === 0) return toast(`No ${noun}s were found.`);
  const body = (
    <>
      <p class="muted">
        {rule}{" "}
        {count > sessions.length &&
          `The other ${figure(count - sessions.length)} stay until you have seen them too.`}
      </p>
      <ul class="lines scrolling" aria-label="Chats to delete">
        {sessions.map((session) => (
          <ChatLine key={session.id} session={session} />
        ))}
      </ul>
    </>
  );
  if (!(await confirm(`Delete ${counted(sessions.length, noun)}?`, body, "Move to trash"))) return;
  const ids = sessions.map(({ id }) => id);
  const moved = await sweep({ token: token ?? undefined, ids });
  const spared =
    moved < ids.length ? ` Spared ${figure(ids.length - moved)} that changed after the preview.` : "";
  toast(`Moved ${counted(moved, noun)} to the trash.${spared}`, { undo: () => untrash(ids) });
}
