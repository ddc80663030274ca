// Whether this browser's history is encrypted and shut. Each tab is unlocked by itself, and all lock together.
import { Value } from "../ui/value.ts";

export const encrypted = new Value(false);
export const locked = new Value(false);

const tabs = new BroadcastChannel("chatkeep-lock");
let close: (() => Promise<void>) | undefined;

/** Makes this tab one that locks, by calling `closeStore`. */
export function lockWith(closeStore: () => Promise<void>): void {
  close = closeStore;
  tabs.onmessage = shut;
}

export function lock(): void {
  tabs.postMessage("lock");
  shut();
}

/** The reload takes the key and the text out of memory. The user may refuse it, over a message not yet sent. */
function shut(): void {
  locked.set(true);
  close?.().finally(() => location.reload());
}
