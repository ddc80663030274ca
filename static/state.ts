// The store on show, and how views read it.
import type { Change, Chatkeep } from "chatkeep";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Value } from "./ui/value.ts";

/** Set before any view is drawn. */
export let store: Chatkeep;

const lastChange = new Value<Change>({ position: 0, sessions: [], all: true });

/** Counts the times that the feed has lost track. After one, the store may even have been restored from a backup. */
export let feedGaps = 0;

let unsubscribe: (() => void) | undefined;

/** Also opens the store's feed of changes afresh. */
export function setStore(opened: Chatkeep): void {
  unsubscribe?.();
  store = opened;
  unsubscribe = store.subscribe((change) => {
    if (change.all) feedGaps++;
    lastChange.set(change);
  });
}

/** Makes every view read again, for a write that the feed may be slow to report. */
export function refresh(): void {
  lastChange.set({ ...lastChange.get(), all: true });
}

export interface Following {
  /** Only changes to this session matter. */
  session?: string;
  /** The least time between reads, in milliseconds. */
  pause?: number;
  /** Also reads every so many milliseconds, while a condition holds. */
  poll?: { every: number; while: () => boolean };
}

/** Runs `read` now and after changes, never twice at once, until the function that it returns is called. */
export function follow(
  read: () => Promise<unknown>,
  { session, pause = 250, poll }: Following = {},
): () => void {
  let busy = false;
  let due = false;
  async function run() {
    due = true;
    if (busy) return;
    busy = true;
    while (due) {
      due = false;
      await Promise.allSettled([read(), new Promise((resolve) => setTimeout(resolve, pause))]);
    }
    busy = false;
  }
  const unwatch = lastChange.watch(() => {
    const { all, sessions } = lastChange.get();
    if (all || session === undefined || sessions.includes(session)) run();
  });
  const timer = poll && setInterval(() => poll.while() && run(), poll.every);
  run();
  return () => {
    due = false;
    clearInterval(timer);
    unwatch();
  };
}

export interface Read<T> {
  value?: T;
  error?: unknown;
}

/** Reads now, when `keys` change and when the store does. The last answer stays until the next arrives. */
export function useRead<T>(read: () => Promise<T>, keys: unknown[] = [], following?: Following): Read<T> {
  const [result, setResult] = useState<Read<T>>({});
  useEffect(() => {
    let current = true;
    const stop = follow(
      () =>
        read().then(
          (value) => current && setResult({ value }),
          (error) => current && setResult({ error }),
        ),
      following,
    );
    return () => {
      current = false;
      stop();
    };
  }, keys);
  return result;
}

/** Reads the first `count` pages of a list. */
export async function readPages<Page extends { next_cursor: string | null }>(
  read: (cursor?: string) => Promise<Page>,
  count = Number.POSITIVE_INFINITY,
): Promise<[Page, ...Page[]]> {
  let last = await read();
  const pages: [Page, ...Page[]] = [last];
  while (pages.length < count && last.next_cursor) {
    last = await read(last.next_cursor);
    pages.push(last);
  }
  return pages;
}

/** Is {@link useRead} for a list. `more` adds a page, and is undefined at the end. */
export function usePages<Page extends { next_cursor: string | null }>(
  read: (cursor?: string) => Promise<Page>,
  key = "",
) {
  const wanted = useMemo(() => ({ pages: 1 }), [key]);
  const [asked, setAsked] = useState(0);
  const { value: pages, error } = useRead(() => readPages(read, wanted.pages), [key, asked]);
  const more = () => {
    wanted.pages++;
    setAsked(asked + 1);
  };
  return { pages, error, more: pages?.at(-1)?.next_cursor ? more : undefined };
}
