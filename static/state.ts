import type { Chatkeep } from "chatkeep";
import { createContext } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";

export interface Dashboard {
  store: Chatkeep;
  /** Rises after every action, so that each view reads the store again. */
  generation: number;
  /** Runs an action, and shows the sentence that it returns or its error. */
  act(action: () => Promise<string>): Promise<void>;
  fail(error: unknown): void;
}

export const DashboardContext = createContext<Dashboard | null>(null);

export function useDashboard(): Dashboard {
  const dashboard = useContext(DashboardContext);
  if (!dashboard) throw new Error("this view belongs inside <App>");
  return dashboard;
}

/** Reads a value now, after every action, and when `key` changes. It is undefined until the first answer. */
export function useRead<Value>(read: (store: Chatkeep) => Promise<Value>, key?: string) {
  const { store, generation, fail } = useDashboard();
  const [value, setValue] = useState<Value>();
  useEffect(() => {
    let current = true;
    read(store).then((fresh) => current && setValue(fresh), fail);
    return () => {
      current = false;
    };
  }, [generation, key]);
  return [value, setValue] as const;
}

/** Reads the first page of a list. `more` adds the next, and is undefined at the end. */
export function usePages<Page extends { next_cursor: string | null }>(
  read: (store: Chatkeep, cursor?: string | null) => Promise<Page>,
  key?: string,
) {
  const { store, fail } = useDashboard();
  const wanted = useMemo(() => ({ current: 1 }), [key]);
  const [pages, setPages] = useRead(async () => {
    const pages = [await read(store)];
    while (pages.length < wanted.current && pages.at(-1)?.next_cursor) {
      pages.push(await read(store, pages.at(-1)?.next_cursor));
    }
    return pages;
  }, key);
  const cursor = pages?.at(-1)?.next_cursor;
  if (!cursor) return { pages, more: undefined };
  const more = () => {
    wanted.current = pages.length + 1;
    const add = (page: Page) => setPages((shown) => (shown === pages ? [...pages, page] : shown));
    read(store, cursor).then(add, fail);
  };
  return { pages, more };
}
