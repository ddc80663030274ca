import {
  createContext,
  createElement,
  type ReactNode,
  useContext,
  useEffect,
  useMemo,
  useRef,
  useState,
  useSyncExternalStore,
} from "react";
import type { Chatkeep } from "../client.ts";
import type { Sync, SyncOptions, SyncStatus } from "../sync-types.ts";

export interface ChatkeepProviderProps {
  /** chatkeep's `open`, or any function that gives the store of a name. It is called only in the browser. */
  open: (name: string) => Chatkeep | Promise<Chatkeep>;
  /** The store's name: with a sign-in, the user's id. Without one, no store is open. */
  name: string | null | undefined;
  /** Keeps the store in step with a hub. */
  sync?: Omit<SyncOptions, "consent">;
  children?: ReactNode;
}

interface Opened {
  store?: Chatkeep;
  /** Why the store did not open, or its sync did not start. */
  error?: Error;
}

const StoreContext = createContext<Opened | undefined>(undefined);
const SyncContext = createContext<Sync | undefined>(undefined);

/** Opens a store for the hooks below it. Another name mounts the children afresh, so no user sees another's state. */
export function ChatkeepProvider(props: ChatkeepProviderProps): ReactNode {
  return createElement(NamedStore, { ...props, key: props.name ?? "" });
}

function NamedStore(props: ChatkeepProviderProps): ReactNode {
  const { name, children } = props;
  const [opened, setOpened] = useState<Opened>({});
  const [syncing, setSyncing] = useState<{ sync?: Sync; error?: Error }>({});
  // Functions are often written inline, and a new one is no reason to start again.
  const latest = useRef(props);
  useEffect(() => {
    latest.current = props;
  });

  useEffect(() => {
    if (!name) return;
    let isWanted = true;
    // The wait spares StrictMode's trial mount a store.
    const opening = Promise.resolve().then(() => (isWanted ? latest.current.open(name) : undefined));
    opening.then(
      (store) => isWanted && setOpened({ store }),
      (error) => isWanted && setOpened({ error }),
    );
    return () => {
      isWanted = false;
      setOpened({});
      // This runs after the children's own clean-ups, whose last saves `close` waits for.
      opening.then(
        (store) => store?.close(),
        () => {},
      );
    };
  }, [name]);

  const { store } = opened;
  const url = props.sync?.url.toString();
  const { key, moveFrom, plaintext } = props.sync ?? {};
  const fixedToken = typeof props.sync?.token === "string" ? props.sync.token : undefined;
  useEffect(() => {
    const options = latest.current.sync;
    if (!store || !options || url === undefined) return;
    const currentToken = (refresh: boolean) => {
      const { token } = latest.current.sync ?? options;
      return typeof token === "function" ? token(refresh) : token;
    };
    let sync: Sync | undefined;
    try {
      sync = store.sync({ ...options, url, consent: false, token: fixedToken ?? currentToken });
      setSyncing({ sync });
    } catch (error) {
      setSyncing({ error: error as Error });
    }
    return () => {
      sync?.stop();
      setSyncing({});
    };
  }, [store, url, fixedToken, key, moveFrom, plaintext]);

  const status = useMemo(
    () => (syncing.error ? { ...opened, error: syncing.error } : opened),
    [opened, syncing.error],
  );
  return createElement(
    StoreContext.Provider,
    { value: status },
    createElement(SyncContext.Provider, { value: syncing.sync }, children),
  );
}

/** Gives the provider's store once it is open, which on a server is never. */
export function useStore(): Opened {
  const opened = useContext(StoreContext);
  if (!opened) throw new Error("chatkeep's hooks need a <ChatkeepProvider> above them");
  return opened;
}

/** Gives the provider's running sync, for `now()` and `consent()`. */
export function useSync(): Sync | undefined {
  return useContext(SyncContext);
}

export const neverChanges = () => () => {};

/** Gives the status of the provider's sync, if one is running. */
export function useSyncStatus(): SyncStatus | undefined {
  const sync = useSync();
  return useSyncExternalStore(
    sync?.subscribe ?? neverChanges,
    () => sync?.status,
    () => undefined,
  );
}
