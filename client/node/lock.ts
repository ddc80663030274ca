// Keeps every other process away from an encrypted database, and this one away from a database that release 0.1.0
// has open. store/sqlite/native/lock.go is the other half, and explains the lock files.

import { once } from "node:events";
import * as fs from "node:fs";
import { connect, createServer } from "node:net";
import { basename, dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { type ChatkeepError, messageOf, unavailable } from "../../wasm/error.ts";
import { type DiskFiles, identity } from "./disk.ts";

const lockFileName = /^\.(.+)\.\w{8}\.(node|native)-lock$/s;
/** The longest path of a socket that every system takes. */
const maxAddressBytes = 103;
const longestPauseMs = 640;

const onWindows = process.platform === "win32";

const holders = {
  node: "another Node process",
  native: "the chatkeep command or a Go program",
  unknown: "another process",
};
type Holder = keyof typeof holders;

/** Takes the encrypted database at a real, absolute path. It gives the function that closes `files` and lets it go. */
export async function lock(path: string, files: DiskFiles): Promise<() => void> {
  const withdraw = onWindows ? undefined : await waitForTurn(path, () => createLockFile(path));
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
    throw Object(error).code === "EBUSY" ? inUse(path, "unknown") : error;
  }
  return release;
}

/** Throws if a plain database has a live lock file. It makes none. */
export async function refuseIfHeld(path: string): Promise<void> {
  if (!onWindows) await waitForTurn(path, async () => ({ release() {} }));
}

async function waitForTurn(
  path: string,
  announce: () => Promise<{ lockFile?: string; release(): void }>,
): Promise<() => void> {
  for (let pauseMs = 10; ; pauseMs *= 2) {
    const { lockFile, release } = await announce();
    try {
      const holder = await findHolder(path, lockFile);
      if (!holder) return release;
      if (pauseMs > longestPauseMs) throw inUse(path, holder);
    } catch (error) {
      release();
      throw error;
    }
    release(); // the other may be only trying, too
    await sleep(pauseMs * (0.5 + Math.random()));
  }
}

function inUse(path: string, holder: Holder): ChatkeepError {
  return unavailable(
    `${path} is in use: ${holders[holder]} has it open, and Node shares no file that is encrypted or that ` +
      "chatkeep 0.1 has opened; stop that process, or let `chatkeep serve` have the file and use connect()",
  );
}

function randomHex(bytes: number): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(bytes))).toString("hex");
}

async function createLockFile(path: string): Promise<{ lockFile: string; release(): void }> {
  const folder = dirname(path);
  const id = randomHex(4);
  // It gets its name once it is listening, since until then it would pass for a dead process's.
  const temporary = `.chatkeep-${id}`;
  const lockFile = join(folder, `.${basename(path)}.${id}.node-lock`);
  const server = createServer((caller) => caller.destroy());
  try {
    await shortened(folder, temporary, (path) => once(server.listen({ path, exclusive: true }), "listening"));
    // Whoever may write the database may test the lock file, even one that root has left.
    const { uid, gid, mode } = fs.statSync(path);
    if (process.getuid?.() === 0) fs.chownSync(join(folder, temporary), uid, gid);
    fs.chmodSync(join(folder, temporary), mode);
    fs.renameSync(join(folder, temporary), lockFile);
  } catch (cause) {
    server.close();
    const detail = `cannot lock ${path}, which takes a socket in its folder (${messageOf(cause)})`;
    throw unavailable(detail, cause);
  }
  server.on("error", () => {}); // a caller that could not be accepted has still seen that it is alive
  return {
    lockFile,
    release() {
      fs.rmSync(lockFile, { force: true });
      server.close();
    },
  };
}

/**
 * Says what kind of process has the database, and removes the lock files of those that have ended.
 * The holder's lock file is the oldest, since those who are only trying withdraw theirs.
 */
async function findHolder(path: string, own?: string): Promise<Holder | undefined> {
  const folder = dirname(path);
  let oldest: { kind?: Holder; since: number } = { since: Infinity };
  for (const entry of fs.readdirSync(folder)) {
    const [, name, kind] = lockFileName.exec(entry) ?? [];
    const lockFile = join(folder, entry);
    // The file system knows which spellings of a name are one file.
    if (!name || lockFile === own || identity(join(folder, name)) !== identity(path)) continue;
    const dead = await isDead(lockFile, kind as Holder);
    const since = fs.statSync(lockFile, { throwIfNoEntry: false })?.ctimeMs ?? Infinity;
    if (dead) await fs.promises.unlink(lockFile).catch(() => {});
    else if (since < oldest.since) oldest = { kind: kind as Holder, since };
  }
  return oldest.kind;
}

async function isDead(lockFile: string, kind: Holder): Promise<boolean> {
  try {
    if (kind === "node") await callSocket(lockFile);
    else if (fs.statSync(lockFile).isFIFO()) callPipe(lockFile);
    else return isUnlocked(lockFile);
    return false;
  } catch (error) {
    return ["ECONNREFUSED", "ENXIO"].includes(Object(error).code);
  }
}

/** Throws if a process holds a lock on the file. */
function isUnlocked(lockFile: string): true {
  using db = new DatabaseSync(lockFile);
  db.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  return true;
}

function callPipe(lockFile: string): void {
  fs.closeSync(fs.openSync(lockFile, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK));
}

function callSocket(lockFile: string): Promise<void> {
  return shortened(lockFile, "", async (path) => {
    const socket = connect({ path });
    await once(socket, "connect").finally(() => socket.destroy());
  });
}

/** Lends an address for base/rest, through a temporary link to `base` if the path is too long. */
async function shortened(
  base: string,
  rest: string,
  use: (address: string) => Promise<unknown>,
): Promise<void> {
  if (Buffer.byteLength(join(base, rest)) <= maxAddressBytes) return void (await use(join(base, rest)));
  const link = `/tmp/chatkeep-${randomHex(12)}`;
  fs.symlinkSync(base, link);
  await use(join(link, rest)).finally(() => fs.unlinkSync(link));
}
