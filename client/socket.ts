import type { Change } from "./types.ts";

const firstPauseMs = 200;
const longestPauseMs = 30_000;
const storeClosed = 4410;

/** Follows a server's change feed, through every drop, until the function that it returns is called. */
export function watchSocket(
  url: string,
  token: () => Promise<string>,
  onChange: (change: Change) => void,
): () => void {
  if (!globalThis.WebSocket) throw new TypeError("the change feed needs WebSocket, which Node has from 22");
  let socket: WebSocket | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let failures = 0;
  let stopped = false;

  async function dial(): Promise<void> {
    timer = undefined;
    try {
      const protocols = ["chatkeep", `bearer.${base64url(await token())}`];
      if (stopped) return;
      socket = new WebSocket(url.replace(/^http/, "ws"), protocols);
    } catch {
      return redial(); // the app's token function may need the network too
    }
    let position: number | undefined;
    socket.onmessage = ({ data }) => {
      const change: Change = JSON.parse(data);
      position = change.position;
      failures = 0;
      if (!stopped) onChange(change);
    };
    // Some runtimes report a refused connection with only one of these.
    socket.onerror = redial;
    socket.onclose = ({ code }) => {
      if (code === storeClosed && position !== undefined && !stopped) {
        onChange({ position, sessions: [], all: true });
      }
      redial();
    };
  }

  function redial(): void {
    if (stopped || timer) return;
    const pauseMs = Math.min(firstPauseMs * 2 ** failures++, longestPauseMs);
    timer = setTimeout(dial, pauseMs * (0.5 + Math.random() / 2));
  }

  function hurry(): void {
    if (!timer) return;
    clearTimeout(timer);
    void dial();
  }

  void dial();
  globalThis.addEventListener?.("online", hurry);
  return () => {
    stopped = true;
    clearTimeout(timer);
    globalThis.removeEventListener?.("online", hurry);
    socket?.close(1000);
  };
}

function base64url(text: string): string {
  const base64 = btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
