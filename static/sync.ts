// Keeps this browser's store in step with the hub that the settings name.
import type { Sync, SyncState, SyncStatus } from "chatkeep";
import { type Hub, local } from "./source.ts";
import { Value } from "./ui/value.ts";

const key = "chatkeep-sync";

export const syncing = new Value<{ hub: Hub; sync: Sync; status: SyncStatus } | undefined>(undefined);

export const syncWords: Record<SyncState, string> = {
  syncing: "Syncing",
  synced: "Up to date",
  offline: "Offline",
  error: "Sync failed",
  needs_consent: "Sync is waiting for you",
  closed: "The account is closed",
  stopped: "Sync is off",
};

/** Starts the saved sync, and follows what other tabs save. */
export function resumeSync(): void {
  const resume = () => run(JSON.parse(localStorage.getItem(key) ?? "null") ?? undefined);
  addEventListener("storage", (event) => event.key === key && resume());
  resume();
}

export function setSync(hub: Hub | undefined): void {
  run(hub);
  if (hub) localStorage.setItem(key, JSON.stringify(hub));
  else localStorage.removeItem(key);
}

function run(hub: Hub | undefined): void {
  syncing.get()?.sync.stop();
  syncing.set(undefined);
  if (!hub || !local) return;
  const sync = local.sync(hub);
  sync.subscribe((status) => status.state !== "stopped" && syncing.set({ hub, sync, status }));
}
