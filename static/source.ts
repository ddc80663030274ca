// Which store the dashboard shows: this browser's, or that of the server it came from once the
// address has ended in #token=...
import { type Chatkeep, connect, open } from "chatkeep";

export interface Source {
  store: Chatkeep;
  onServer: boolean;
}

const tokenKey = "chatkeep-token";

export async function openSource(): Promise<Source> {
  keepToken();
  addEventListener("hashchange", () => keepToken() && location.reload());
  const token = sessionStorage.getItem(tokenKey);
  if (token) return { store: connect(new URL(".", location.href), { token }), onServer: true };
  return { store: await open("default"), onServer: false };
}

export function leaveServer(): void {
  sessionStorage.removeItem(tokenKey);
  location.reload();
}

/** Moves a token out of the address, where it could be seen or shared, and keeps it for this tab. */
function keepToken(): boolean {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!token) return false;
  sessionStorage.setItem(tokenKey, token);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}
