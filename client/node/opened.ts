// Opens a store on the engine that suits it, and serves it.

import { EmbeddedStore, unlock } from "../../wasm/embedded.ts";
import { ChatkeepError } from "../../wasm/error.ts";
import type { LocalStore } from "../../wasm/store.ts";
import { Client, Server } from "../thread/server.ts";
import { hasEnded, isNodeClient } from "./clients.ts";
import { DiskFiles } from "./disk.ts";
import { kindOf } from "./header.ts";
import { lock, refuseIfHeld } from "./lock.ts";
import { memoryStore, SharedStore } from "./plain.ts";

/** How soon a listener hears of another process's write, and upkeep finds work that one has left. As in package server. */
const announceEveryMs = 250;
const tendEveryMs = 5000;

export interface Opened {
  server: Server;
  /** Asks of a later client what the first had to give. */
  admit(passphrase?: string): void;
  close(): void;
}

/** Without a path the store is in memory. With a passphrase, `module` is the one that has SQLite inside. */
export async function open(module: WebAssembly.Module, path?: string, passphrase?: string): Promise<Opened> {
  if (path === undefined) {
    const server = new Server(memoryStore(module));
    return { server, admit() {}, close: () => server.close() };
  }
  return passphrase === undefined ? openPlain(module, path) : openEncrypted(module, path, passphrase);
}

async function openPlain(module: WebAssembly.Module, path: string): Promise<Opened> {
  if (kindOf(path) === "encrypted") throw needsPassphrase(path);
  await refuseIfHeld(path);
  const store = new SharedStore(module, path);
  const server = serve(store, (ids) => (ids.every(hasEnded) || store.isAlone() ? ids : ids.filter(hasEnded)));
  const timers = [
    setInterval(() => server.announce(), announceEveryMs),
    setInterval(() => store.failedLately || server.tend(), tendEveryMs),
  ];
  return {
    server,
    admit(passphrase) {
      if (passphrase !== undefined) throw notEncrypted(path);
    },
    close() {
      timers.forEach(clearInterval);
      server.close();
    },
  };
}

async function openEncrypted(module: WebAssembly.Module, path: string, passphrase: string): Promise<Opened> {
  if (kindOf(path) === "plain") throw notEncrypted(path);
  const files = new DiskFiles(path);
  const release = await lock(path, files);
  try {
    const { key } = unlock(module, files, passphrase);
    const server = serve(new EmbeddedStore(module, { files, key }), (ids) => ids);
    return {
      server,
      admit(passphrase) {
        if (passphrase === undefined) throw needsPassphrase(path);
        unlock(module, files, passphrase);
      },
      close() {
        try {
          server.close();
        } finally {
          release();
        }
      },
    };
  } catch (error) {
    release();
    throw error;
  }
}

/** Also detaches the clients that `gone` picks from Node's, whose processes were killed. */
function serve(store: LocalStore, gone: (ids: string[]) => string[]): Server {
  const server = new Server(store);
  const clients = server.request<{ clients: string[] }>("GET", "/api/clients")?.clients ?? [];
  for (const id of gone(clients.filter(isNodeClient))) server.disconnect(id, new Client(() => {}));
  return server;
}

function needsPassphrase(path: string): ChatkeepError {
  return new ChatkeepError(401, "needs_passphrase", `${path} is encrypted; give its passphrase`);
}

function notEncrypted(path: string): ChatkeepError {
  return new ChatkeepError(409, "not_encrypted", `${path} is not encrypted; open it without a passphrase`);
}
