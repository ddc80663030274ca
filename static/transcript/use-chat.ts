import type { Compaction, MessagePage, Session } from "chatkeep";
import { useEffect, useState } from "preact/hooks";
import { type MessageWithParts, withParts } from "../parts.ts";
import { feedGaps, follow, readPages, store } from "../state.ts";
import type { Outline, Row } from "./arrange.ts";

export interface ChatState {
  session: Session;
  outline: Outline;
  /** The reply that is streaming, if its text is newer than the outline. */
  growing?: MessageWithParts;
  /** The session's version and `feedGaps` when this was read. */
  version: string;
  gaps: number;
}

const outlinePage = 4000;
/** A stream that dies changes nothing in the store, so only a timer notices. */
const stallCheckMs = 5000;

/** Follows one chat. After an append or a revision, and while a reply streams, only those messages are read. */
export function useChat(id: string) {
  const [state, setState] = useState<{ chat?: ChatState; error?: unknown }>({});
  const [generation, setGeneration] = useState(0);

  useEffect(() => {
    let current = true;
    let chat: ChatState | undefined;
    const update = () =>
      read(id, chat).then(
        (fresh) => {
          chat = fresh;
          if (current) setState({ chat });
        },
        (error) =>
          current && setState((old) => ({ chat: error.code === "not_found" ? undefined : old.chat, error })),
      );
    const poll = { every: stallCheckMs, while: () => chat?.outline.rows.some(isStreaming) ?? false };
    const stop = follow(update, { session: id, pause: 60, poll });
    return () => {
      current = false;
      stop();
    };
  }, [id, generation]);

  return { ...state, reload: () => setGeneration((n) => n + 1) };
}

const isStreaming = ({ draft }: Row) => draft === "streaming";

async function read(id: string, before?: ChatState): Promise<ChatState> {
  const gaps = feedGaps;
  const session = await store.getSession(id);
  const changed = before?.gaps === gaps ? await readChanges(id, before) : undefined;
  return { session, gaps, ...(changed ?? (await readOutline(id))) };
}

type Contents = Omit<ChatState, "session" | "gaps">;

async function readOutline(id: string): Promise<Contents> {
  const pages = await readPages((cursor) =>
    store.listMessages(id, { outline: true, limit: outlinePage, cursor }),
  );
  const rows = pages.toReversed().flatMap((page) => page.messages);
  return { version: pages[0].version, outline: outlineOf(pages[0], rows, pages[0].compactions ?? []) };
}

/** Reads only the rows that are new or revised. It gives nothing if the store says that more has changed. */
async function readChanges(id: string, before: ChatState): Promise<Contents | undefined> {
  const page = await store.listMessages(id, { outline: true, since: before.version }).catch((error) => {
    if (error.code !== "stale") throw error;
  });
  if (!page) return;
  const { version, messages: changed } = page;
  const rows = new Map([...before.outline.rows, ...changed].map((row) => [row.id, row]));

  const streaming = before.outline.rows.filter(isStreaming).map((row) => row.id);
  if (streaming.length > 0) {
    // A stream that stalls is no change to the store, so these are asked for by name.
    const drafts = withParts(await store.listMessages(id, { ids: streaming, parts: true }));
    const growing = drafts.find(({ message }) => message.id === streaming.at(-1));
    const onlyGrew =
      drafts.every(({ message }) => isStreaming(message)) &&
      changed.every((row) => row.id === growing?.message.id);
    if (growing && onlyGrew) return { version, outline: before.outline, growing };
    for (const { message } of drafts)
      rows.set(message.id, { ...(rows.get(message.id) as Row), draft: message.draft });
  }
  return { version, outline: outlineOf(page, [...rows.values()], before.outline.compactions) };
}

function outlineOf(newest: MessagePage, rows: Row[], compactions: Compaction[]): Outline {
  const { head_id: head, former_head_id: formerHead, first_arrival_id: firstArrival } = newest;
  return { head, formerHead, firstArrival, compactions, rows };
}
