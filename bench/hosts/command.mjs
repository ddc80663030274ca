// The built command. Each call is a process of its own, so its time includes starting and opening the file.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { built, scratch } from "../../e2e/hosts/support.mjs";
import { runSteps } from "../stores/steps.mjs";
import { sizeOf } from "./http.mjs";

/** The operations that there is a command for. */
export const COMMANDS = ["export", "load", "list", "search", "search-common", "recall"];

export function launch() {
  const folder = scratch();
  const [file, input] = [join(folder, "bench.db"), join(folder, "input.jsonl")];
  const run = (...args) =>
    execFileSync(built("chatkeep"), ["--db", file, ...args], { maxBuffer: Infinity, stdio: "pipe" });
  const json = (...args) => JSON.parse(run("--json", ...args));
  const store = {
    import(text) {
      writeFileSync(input, text);
      return json("import", input).messages;
    },
    load: (session) => json("show", session).messages,
    list: (limit) => json("list", `--limit=${limit}`),
    search: (query, limit) => json("search", query, `--limit=${limit}`).results,
    recall: (question) => json("recall", question).results.length,
    export: () => run("export").length,
  };
  store.import('{"id":"first","source":"cli","started_at":1,"messages":[]}'); // only a write makes the file
  return { run: (steps, keep) => runSteps(store, steps, keep), size: () => sizeOf(file), stop() {} };
}
