import * as fs from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { resultCodes } from "../../wasm/wire.ts";
import { codeOf } from "./engine.ts";

/** The same as Magic in store/sqlite/seal. */
const encryptedStart = Buffer.from("chatkeep sealed\0");

/**
 * Says what a file holds, or nothing if it is empty or damaged. This comes before opening it, because SQLite would
 * take an encrypted store's log for rubbish and remove it.
 *
 * SQLite looks first, told to ignore any log, since only it can close a database without dropping the locks of
 * another thread.
 */
export function kindOf(path: string): "plain" | "encrypted" | undefined {
  if (fs.statSync(path).size === 0) return undefined;
  try {
    const uri = `file:${path.replace(/[%?#]/g, encodeURIComponent)}?immutable=1`;
    using db = new DatabaseSync(uri, { readOnly: true });
    db.exec("PRAGMA schema_version");
    return "plain";
  } catch (error) {
    return codeOf(error) === resultCodes.NOTADB && startsEncrypted(path) ? "encrypted" : undefined;
  }
}

function startsEncrypted(path: string): boolean {
  const start = Buffer.alloc(encryptedStart.length);
  const descriptor = fs.openSync(path, "r");
  try {
    fs.readSync(descriptor, start);
  } finally {
    fs.closeSync(descriptor);
  }
  return start.equals(encryptedStart);
}
