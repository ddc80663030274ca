// Which store the dashboard shows: this browser's, or a hub's. Each tab chooses for itself.
import { type Chatkeep, connect, type LocalChatkeep, open } from "chatkeep";
import { encrypted, lockWith } from "./lock/lock.ts";
import { setStore } from "./state.ts";
import { Value } from "./ui/value.ts";

export interface Hub {
  url: string;
  token: string;
}

/** The name of this browser's store. */
export const localName = "default";

const hubKey = "chatkeep-hub";
const choiceKey = "chatkeep-showing";

/** The address that the site came from, which is a hub's if `chatkeep serve` or a Worker sent it. */
export const home = new URL(".", location.href).href;

/** The hub on show, if it is not this browser's store. */
export let hub: Hub | undefined;

/** The store on show, if it is this browser's. */
export let local: LocalChatkeep | undefined;

/** Whether {@link home} has a store. */
export const homeIsHub = new Value(false);

export async function openSource(passphrase?: string): Promise<Chatkeep> {
  takeToken();
  addEventListener("hashchange", () => takeToken() && location.reload());
  hub = sessionStorage.getItem(choiceKey) === "browser" ? undefined : knownHub();
  if (!hub) probeHome().then((found) => homeIsHub.set(found), console.debug);
  local = hub ? undefined : await open(localName, passphrase ? { passphrase } : {});
  if (local) lockWith(local.close.bind(local));
  encrypted.set(Boolean(local && passphrase));
  const store = local ?? reach(hub as Hub);
  setStore(store);
  return store;
}

export function reach({ url, token }: Hub): Chatkeep {
  return connect(url, { token, retries: 2 });
}

export function knownHub(): Hub | undefined {
  return JSON.parse(sessionStorage.getItem(hubKey) ?? localStorage.getItem(hubKey) ?? "null") ?? undefined;
}

/** Keeps a hub's token for this tab or, with `remember`, on this device. */
export function keepHub(chosen: Hub, remember: boolean): void {
  sessionStorage.setItem(hubKey, JSON.stringify(chosen));
  sessionStorage.setItem(choiceKey, "hub");
  if (remember) localStorage.setItem(hubKey, JSON.stringify(chosen));
}

export function forgetHub(): void {
  sessionStorage.removeItem(hubKey);
  localStorage.removeItem(hubKey);
  show("browser");
}

export function show(choice: "browser" | "hub"): void {
  sessionStorage.setItem(choiceKey, choice);
  history.replaceState(null, "", "#/");
  location.reload();
}

export function hostOf({ url }: Pick<Hub, "url">): string {
  return new URL(url).host;
}

/** Moves a token out of the address, where it could be seen or shared. */
function takeToken(): boolean {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!token) return false;
  keepHub({ url: home, token }, false);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

async function probeHome(): Promise<boolean> {
  if (!navigator.onLine) return false;
  // A hub sends the site with a policy. Looking for it spares a plain host a request that would fail.
  const page = await fetch(home, { method: "HEAD" });
  if (!page.headers.has("Content-Security-Policy")) return false;
  const reply = await fetch(new URL("api/store", home));
  return reply.status === 401 && (await reply.json()).code === "unauthorized";
}
