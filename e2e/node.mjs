// Real Node processes and the real command, on files of their own.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { built, NO_WASM_OPTIMISER, ROOT, scratch, serve, TOKEN } from "./hosts/support.mjs";

export const newFile = () => join(scratch(), "chats.db");

/** The names in a database's folder, with the random part of a lock's left out. */
export const beside = (file) =>
  readdirSync(dirname(file))
    .map((name) => name.replace(/\.\w{8}\./, "."))
    .sort();

/**
 * Runs `main(library, argument)`, which must use no outer variable, in a process whose lines `said()` gives.
 * `wrapper` is a command that runs Node.
 */
export function inNode(t, main, argument, wrapper = []) {
  const source = `await (${main})(await import("chatkeep"), ${JSON.stringify(argument)})`;
  const [program, ...args] = [
    ...wrapper,
    process.execPath,
    NO_WASM_OPTIMISER,
    "--input-type=module",
    "-e",
    source,
  ];
  const child = spawn(program, args, {
    cwd: ROOT,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(child, "close");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const kill = () => {
    child.kill("SIGKILL");
    return ended;
  };
  t.after(kill);
  return { child, ended, kill, said: async () => (await lines.next()).value };
}

export function command(file, args, env) {
  return promisify(execFile)(built("chatkeep"), [...args, "--json", "--db", file], {
    env: { ...process.env, ...env },
  }).then(({ stdout }) => JSON.parse(stdout));
}

export async function serveFile(t, file, env) {
  const args = ["serve", "--db", file, "--listen", "127.0.0.1:0", "--json"];
  const server = await serve(built("chatkeep"), args, {
    env: { CHATKEEP_TOKEN: TOKEN, ...env },
    ready: /"url": ?"(.+?)\/?"/,
  });
  t.after(() => server.stop("SIGKILL"));
  return server;
}
