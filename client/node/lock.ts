// Who may have a database open beside whom. Each function takes a real, absolute path, and the id of this thread.

import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type ChatkeepError, isFull, unavailable } from "../../wasm/error.ts";
import type { DiskFiles } from "./disk.ts";
import { createRegular, createSocket, isLive, isLocked, type LockFile, lockFilesOf } from "./lock-files.ts";

const longestPauseMs = 640;

/** Takes an encrypted database for this thread alone. It gives the function that closes `files` and lets it go. */
export async function lockAlone(path: string, id: string, files: DiskFiles): Promise<() => void> {
  const isRival = (other: LockFile) => other.id !== id;
  const withdraw =
    process.platform === "win32" ? undefined : await waitForTurn(path, () => createSocket(path, id), isRival);
  const release = () => {
    try {
      files.close();
    } finally {
      withdraw?.();
    }
  };
  try {
    files.hold();
  } catch (error) {
    release();
    throw Object(error).code === "EBUSY" ? inUse(path, "another process") : error;
  }
  return release;
}

/** Makes this thread known to all who share a plain database. It gives the function that ends that. */
export async function lockShared(path: string, id: string): Promise<() => void> {
  const announce = () => {
    try {
      return createRegular(path, id);
    } catch (error) {
      if (!isFull(error)) throw error;
      return () => {}; // a full disk must not keep a store shut, and SQLite's own locks still hold
    }
  };
  const withdraw = await waitForTurn(path, announce, (other) => other.type !== "regular");
  return () => {
    withdraw();
    sharers(path, id); // which removes the lock files of those that were killed
  };
}

/** Gives the ids of the other threads and processes that have called {@link lockShared}, and still run. */
export function sharers(path: string, id: string): string[] {
  return lockFilesOf(path)
    .filter((other) => other.type === "regular" && other.id !== id && isLocked(other))
    .map((other) => other.id);
}

async function waitForTurn(
  path: string,
  announce: () => (() => void) | Promise<() => void>,
  isRival: (other: LockFile) => boolean,
): Promise<() => void> {
  for (let pauseMs = 10; ; pauseMs *= 2) {
    const withdraw = await announce();
    try {
      const holder = await oldestLive(lockFilesOf(path).filter(isRival));
      if (!holder) return withdraw;
      if (pauseMs > longestPauseMs) {
        throw inUse(
          path,
          holder.type === "socket" ? "another Node process" : "the chatkeep command or a Go program",
        );
      }
    } catch (error) {
      withdraw();
      throw error;
    }
    withdraw(); // the other may be only trying, too
    await sleep(pauseMs * (0.5 + Math.random()));
  }
}

/** The holder's lock file is the oldest, since those who are only trying withdraw theirs. */
async function oldestLive(files: LockFile[]): Promise<LockFile | undefined> {
  let oldest: { file?: LockFile; since: number } = { since: Infinity };
  for (const file of files) {
    if (!(await isLive(file))) continue;
    const since = statSync(file.path, { throwIfNoEntry: false })?.ctimeMs ?? Infinity;
    if (since < oldest.since) oldest = { file, since };
  }
  return oldest.file;
}

function inUse(path: string, holder: string): ChatkeepError {
  return unavailable(
    `${path} is in use: ${holder} has it open, and Node shares no file that is encrypted or that ` +
      "chatkeep 0.1 has opened; stop that process, or let `chatkeep serve` have the file and use connect()",
  );
}
