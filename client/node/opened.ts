// Opens a store on the engine that suits it, and serves it.

import { EmbeddedStore, unlock } from "../../wasm/embedded.ts";
import { ChatkeepError } from "../../wasm/error.ts";
import type { LocalStore } from "../../wasm/store.ts";
import { Client, Server } from "../thread/server.ts";
import { DiskFiles } from "./disk.ts";
import { kindOf } from "./header.ts";
import { lockAlone, lockShared, sharers } from "./lock.ts";
import { memoryStore, SharedStore } from "./plain.ts";
import { nodePrefix, type Setup } from "./protocol.ts";

/** How soon a listener hears of another process's write, and upkeep finds work that one has left. As in package server. */
const announceEveryMs = 250;
const tendEveryMs = 5000;

export interface Opened {
  server: Server;
  /** Asks of a later client what the first had to give. */
  admit(passphrase?: string): void;
  close(): void;
}

/** With a passphrase, `module` is the one that has SQLite inside. */
export async function open(
  { id, path }: Setup,
  module: WebAssembly.Module,
  passphrase?: string,
): Promise<Opened> {
  if (path === undefined) {
    const server = new Server(memoryStore(module));
    return { server, admit() {}, close: () => server.close() };
  }
  const kind = kindOf(path);
  if (kind) requireKind(path, kind, passphrase);
  if (passphrase === undefined)
    return holding(await lockShared(path, id), () => servePlain(module, path, id));
  const files = new DiskFiles(path);
  return holding(await lockAlone(path, id, files), () => serveEncrypted(module, path, files, passphrase));
}

/** Starts a store, and lets its lock go when it closes or fails to start. */
function holding(release: () => void, start: () => Opened): Opened {
  try {
    const opened = start();
    const close = () => {
      try {
        opened.close();
      } finally {
        release();
      }
    };
    return { ...opened, close };
  } catch (error) {
    release();
    throw error;
  }
}

function servePlain(module: WebAssembly.Module, path: string, id: string): Opened {
  const store = new SharedStore(module, path);
  const server = serve(store, () => sharers(path, id));
  const timers = [
    setInterval(() => server.announce(), announceEveryMs),
    setInterval(() => store.failedLately || server.tend(), tendEveryMs),
  ];
  return {
    server,
    admit: (passphrase) => requireKind(path, "plain", passphrase),
    close() {
      timers.forEach(clearInterval);
      server.close();
    },
  };
}

function serveEncrypted(
  module: WebAssembly.Module,
  path: string,
  files: DiskFiles,
  passphrase: string,
): Opened {
  const { key } = unlock(module, files, passphrase);
  const server = serve(new EmbeddedStore(module, { files, key }), () => []);
  return {
    server,
    admit(given) {
      requireKind(path, "encrypted", given);
      unlock(module, files, given as string);
    },
    close: () => server.close(),
  };
}

/** Also detaches the clients of Node processes that were killed. `others` gives the threads that still have the file. */
function serve(store: LocalStore, others: () => string[]): Server {
  const server = new Server(store);
  const clients = server.request<{ clients: string[] }>("GET", "/api/clients")?.clients ?? [];
  const live = others().map((id) => `${nodePrefix}${id}-`);
  for (const client of clients) {
    const gone = client.startsWith(nodePrefix) && !live.some((start) => client.startsWith(start));
    if (gone) server.disconnect(client, new Client(() => {}));
  }
  return server;
}

function requireKind(path: string, kind: "plain" | "encrypted", passphrase?: string): void {
  if (kind === "encrypted" && passphrase === undefined) {
    throw new ChatkeepError(401, "needs_passphrase", `${path} is encrypted; give its passphrase`);
  }
  if (kind === "plain" && passphrase !== undefined) {
    throw new ChatkeepError(409, "not_encrypted", `${path} is not encrypted; open it without a passphrase`);
  }
}
