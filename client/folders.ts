// Where a store is in the origin private file system.
//
// A plain store is the folder chatkeep/NAME.store. An encrypted one is in chatkeep/NAME.sealed, where each
// passphrase has a generation of the files. A generation is written whole, and then an empty file, its name
// followed by ".ready", makes it the store. All that came before it is dead from that moment.

import { ChatkeepError } from "../wasm/error.ts";

export const plainFolder = (store: string) => `${store}.store`;
export const encryptedFolder = (store: string) => `${store}.sealed`;
export const ready = ".ready";

async function home(create = false): Promise<FileSystemDirectoryHandle> {
  return (await navigator.storage.getDirectory()).getDirectoryHandle("chatkeep", { create });
}

export async function makeFolder(name: string): Promise<FileSystemDirectoryHandle> {
  return (await home(true)).getDirectoryHandle(name, { create: true });
}

export async function findFolder(name: string): Promise<FileSystemDirectoryHandle | undefined> {
  try {
    return await (await home()).getDirectoryHandle(name);
  } catch (error) {
    if ((error as Error).name !== "NotFoundError") throw error;
  }
}

/**
 * Gives the generation that is the store, if it is encrypted, and removes any dead one that a crash has left.
 * The holder of the lock on the store's files may also remove those that were `unfinished`.
 */
export async function currentGeneration(store: string, unfinished = false): Promise<string | undefined> {
  const folder = await findFolder(encryptedFolder(store));
  if (!folder) return;
  const names: string[] = [];
  for await (const name of folder.keys()) names.push(name);
  const marks = names.filter((name) => name.endsWith(ready));
  const generation = marks.sort().at(-1)?.slice(0, -ready.length); // names begin with a counter
  const dead = (name: string) =>
    !(generation && name.startsWith(generation)) && (unfinished || name < (generation ?? ""));
  // What another page has open or has just removed is for the next look.
  await Promise.allSettled([
    ...names.filter(dead).map((name) => folder.removeEntry(name)),
    generation && (await home()).removeEntry(plainFolder(store), { recursive: true }),
  ]);
  return generation;
}

/** Fails unless the store is this generation or, if there is none, is not encrypted. `unfinished` is as above. */
export async function requireGeneration(
  store: string,
  generation?: string,
  unfinished = false,
): Promise<void> {
  if ((await currentGeneration(store, unfinished)) === generation) return;
  const state = generation ? "has another passphrase now" : "is encrypted";
  throw new ChatkeepError(
    401,
    "needs_passphrase",
    `the store "${store}" ${state}; open it with its passphrase`,
  );
}
