// The package as Node sees it: the same names, with `open` on a file.

import { closeSync, existsSync, mkdirSync, openSync, realpathSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { ChatkeepError, invalid, isFull, messageOf, unavailable } from "../../wasm/error.ts";
import { Chatkeep } from "../client.ts";
import type * as browser from "../open.ts";
import { type OpenOptions, requireOptions } from "../open.ts";
import { StoreThread } from "./thread.ts";
import { requireRecentNode } from "./version.ts";

export * from "../index.ts";

/** By real path, so that every `open` of one file in this process shares a thread. */
const threads = new Map<string, StoreThread>();
const modules = {
  plain: compiler(() => new URL("../site/chatkeep-formats.wasm", import.meta.url)),
  encrypted: compiler(() => new URL("../site/chatkeep-sealed.wasm", import.meta.url)),
};

/**
 * Opens the store in a file, and creates it, for its owner only, if there is none. Other processes may have a plain
 * file open at the same time. None can open an encrypted one until the store is closed or this process ends.
 */
export async function open(path?: string | URL, options: OpenOptions = {}): Promise<Chatkeep> {
  const { memory, passphrase } = requireOptions(options);
  requireRecentNode(process.versions);
  if (memory) return new Chatkeep(await new StoreThread().join(modules.plain()));
  const file = ensure(path);
  while (threads.get(file)?.ending) await threads.get(file)?.ended;
  const compile = passphrase === undefined ? modules.plain : modules.encrypted;
  return new Chatkeep(await (threads.get(file) ?? start(file)).join(compile(), passphrase));
}

function start(file: string): StoreThread {
  const thread = new StoreThread(file);
  threads.set(file, thread);
  void thread.ended.then(() => threads.delete(file));
  return thread;
}

/** Compiles a module once for all stores. V8 only checks it here, and compiles each function at its first call. */
function compiler(locate: () => URL): () => Promise<WebAssembly.Module> {
  let compiling: Promise<WebAssembly.Module> | undefined;
  async function compile() {
    try {
      return await WebAssembly.compile(await readFile(locate()));
    } catch (cause) {
      compiling = undefined;
      throw unavailable(
        `cannot load the store's module; keep chatkeep out of a server's bundle (${messageOf(cause)})`,
        cause,
      );
    }
  }
  return () => (compiling ??= compile());
}

/** Gives the real path of a file that now exists. */
function ensure(given: unknown): string {
  const path = given instanceof URL ? fileURLToPath(given) : given;
  // A page's open("default"), run while a server renders it, would put every visitor's chats in one file.
  if (typeof path !== "string" || !/[./\\]/.test(path)) {
    const detail = `in Node, open takes the path of a file, such as "./chats.db", not ${JSON.stringify(path)}; call a page's open only in the browser`;
    throw invalid(detail);
  }
  try {
    mkdirSync(dirname(resolve(path)), { recursive: true, mode: 0o700 });
    // Closing any descriptor of a file drops the process's locks on it, so an existing file is left unopened.
    if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
    if (statSync(path).isDirectory()) throw new Error("it is a directory");
    return realpathSync.native(path);
  } catch (cause) {
    const detail = `cannot open ${path}: ${messageOf(cause)}`;
    throw isFull(cause)
      ? new ChatkeepError(507, "storage_full", detail, { cause })
      : unavailable(detail, cause);
  }
}

const onlyInBrowser = (name: string) => () =>
  Promise.reject(unavailable(`${name} works on a browser's stores, and this is Node`));

export const setPassphrase: typeof browser.setPassphrase = onlyInBrowser("setPassphrase");
export const isEncrypted: typeof browser.isEncrypted = onlyInBrowser("isEncrypted");
export const getFile: typeof browser.getFile = onlyInBrowser("getFile");
export const putFile: typeof browser.putFile = onlyInBrowser("putFile");
export const salvage: typeof browser.salvage = onlyInBrowser("salvage");
export const setAside: typeof browser.setAside = onlyInBrowser("setAside");
export const damagedCopies: typeof browser.damagedCopies = onlyInBrowser("damagedCopies");
export const deleteDamagedCopy: typeof browser.deleteDamagedCopy = onlyInBrowser("deleteDamagedCopy");
