// The size of a database, index included, against the text that it holds.
import { execFileSync } from "node:child_process";
import { appendFileSync, globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { built, scratch } from "../e2e/hosts/support.mjs";

/**
 * Imports sessions with the command, and gives the bytes of their messages' text, of the database's
 * pages, and of its files, which also hold the reserve for a full disk.
 */
export function measureSize(sessions) {
  const folder = scratch();
  const [input, db] = [join(folder, "chats.jsonl"), join(folder, "chats.db")];
  let text = 0;
  for (const session of sessions) {
    appendFileSync(input, `${JSON.stringify(session)}\n`);
    for (const { content } of session.messages) text += Buffer.byteLength(content);
  }
  // A search finishes any indexing that the import left for later.
  for (const args of [
    ["import", input],
    ["search", "word"],
  ]) {
    execFileSync(built("chatkeep"), [...args, "--db", db], { stdio: "pipe" });
  }
  const files = globSync(`${db}*`).reduce((sum, file) => sum + statSync(file).size, 0);
  const opened = new DatabaseSync(db, { readOnly: true });
  const { pages } = opened
    .prepare("SELECT page_count * page_size AS pages FROM pragma_page_count, pragma_page_size")
    .get();
  opened.close();
  return { text, pages, files };
}

/** Reads the messages, and nothing else, from files of OpenAI chat JSONL whose contents are strings. */
export function readChats(files) {
  return files.flatMap((file) =>
    readFileSync(file, "utf8")
      .trim()
      .split("\n")
      .map((line) => ({ messages: JSON.parse(line).messages })),
  );
}
