// The store on show, and how views read it.
import type { Change, Chatkeep } from "chatkeep";
import { useEffect, useState } from "preact/hooks";
import { Value } from "./ui/value.ts";

/** Set before any view is drawn. */
export let store: Chatkeep;

const lastChange = new Value<Change>({ position: 0, sessions: [], all: true });

export function setStore(opened: Chatkeep): void {
  store = opened;
  store.subscribe((change) => lastChange.set(change));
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
}

/** Runs `read` now and after changes, never twice at once, until the function that it returns is called. */
export function follow(read: () => Promise<unknown>, { session, pause = 250 }: Following = {}): () => void {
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
  run();
  return () => {
    due = false;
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
