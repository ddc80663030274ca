// Copies a store's folder byte for byte. Not every browser can rename one.

import { retryWhileBusy, storageFull } from "../busy-files.ts";
import { makeFolder } from "../folders.ts";
import { openHandle } from "./access.ts";

const pieceBytes = 4 << 20;

/** Resolves once every file is flushed. It waits for files that the store's last owner still has open. */
export function copyFolder(store: string, from: string, to: string): Promise<void> {
  return retryWhileBusy(store, async () => copyEntries(await makeFolder(from), await makeFolder(to)));
}

async function copyEntries(from: FileSystemDirectoryHandle, to: FileSystemDirectoryHandle): Promise<void> {
  const create = { create: true };
  for await (const [name, entry] of from.entries()) {
    if (entry instanceof FileSystemDirectoryHandle)
      await copyEntries(entry, await to.getDirectoryHandle(name, create));
    else await copyFile(await from.getFileHandle(name), await to.getFileHandle(name, create));
  }
}

function copyFile(from: FileSystemFileHandle, to: FileSystemFileHandle): Promise<void> {
  return withHandle(from, (source) =>
    withHandle(to, async (target) => {
      const buffer = new Uint8Array(pieceBytes);
      target.truncate(0);
      for (let at = 0, size = source.getSize(); at < size; at += pieceBytes) {
        const piece = buffer.subarray(0, Math.min(pieceBytes, size - at));
        if (source.read(piece, { at }) !== piece.length) throw new Error(`${from.name} cannot be read`);
        if (target.write(piece, { at }) !== piece.length) throw storageFull();
      }
      target.flush();
    }),
  );
}

async function withHandle(
  entry: FileSystemFileHandle,
  use: (handle: FileSystemSyncAccessHandle) => Promise<void>,
): Promise<void> {
  const handle = await openHandle(() => entry.createSyncAccessHandle());
  try {
    await use(handle);
  } finally {
    handle.close();
  }
}
