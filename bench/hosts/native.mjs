// A store in a process of the Go program in ../native.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { DatabaseSync } from "node:sqlite";
import { ROOT, scratch } from "../../e2e/hosts/support.mjs";
import { memory } from "../memory.mjs";
import { SQL } from "../stores/sql.mjs";

let program;

function start(args) {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function run(steps, keep) {
    child.stdin.write(`${JSON.stringify({ steps, keep })}\n`);
    const { value, done } = await lines.next();
    if (done) throw new Error("bench/native ended");
    return JSON.parse(value);
  }
  return { run, pid: child.pid, stop: () => child.stdin.end() && exited };
}

/** Launches "chatkeep" or "bare". */
export async function launch(name) {
  if (!program) {
    program = join(scratch(), "bench");
    execFileSync("go", ["build", "-trimpath", "-o", program, "./bench/native"], {
      cwd: ROOT,
      stdio: "inherit",
    });
  }
  const file = join(scratch(), "bench.db");
  let child;
  async function restart() {
    await child?.stop();
    child = start([name, file, JSON.stringify(SQL)]);
    return (await child.run([["open"]]))[0].ms;
  }
  await restart();
  return {
    run: (steps, keep) => child.run(steps, keep),
    restart,
    size() {
      const db = new DatabaseSync(file, { readOnly: true });
      const { n } = db
        .prepare("SELECT page_count * page_size AS n FROM pragma_page_count, pragma_page_size")
        .get();
      db.close();
      return n;
    },
    peak: () => memory(child.pid, "VmHWM"),
    stop: () => child.stop(),
  };
}
