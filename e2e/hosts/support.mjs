import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const ROOT = join(import.meta.dirname, "../..");
export const TOKEN = "a-token-that-only-the-tests-use-0123456789";

/** Whether `node --test` started this process. Benchmarks use these hosts too, and need a user's settings. */
export const TESTING = "NODE_TEST_CONTEXT" in process.env;

/**
 * Keeps V8 to its quick compiler of WebAssembly. The optimising one spends up to half a second on each load of
 * a module, and a test is over before that pays. build.sh gives Node the same flag.
 */
export const NO_WASM_OPTIMISER = "--liftoff-only";

/** The path of a build output. */
export function built(path) {
  const file = join(ROOT, "dist", path);
  if (!existsSync(file)) throw new Error(`dist/${path} is missing; run ./build.sh first`);
  return file;
}

/** Makes a folder that is removed when this process ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "chatkeep-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** Starts a server, and resolves once its output matches `ready`, whose first group is its address. */
export async function serve(command, args, { env, cwd, ready }) {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env }, stdio: "pipe" });
  const exited = once(child, "exit");
  let output = "";
  const url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (data) => {
        output = output.slice(-10_000) + data;
        const match = ready.exec(output);
        if (match) resolve(match[1]);
      });
    }
    exited.then(() => reject(new Error(`${command} ended before it was ready:\n${output}`)), reject);
  });
  const stop = async (signal = "SIGTERM") => {
    child.kill(signal);
    await exited;
  };
  return { url, stop, pid: child.pid, output: () => output };
}

export async function readReply(response) {
  return { status: response.status, type: response.headers.get("Content-Type"), text: await response.text() };
}

/** The part of a store that all network hosts share. `server()` may change at a restart. */
export function overHttp(server, prefix = "") {
  const address = () => server().url + prefix;
  return {
    token: TOKEN,
    get url() {
      return address();
    },
    async send(path, init) {
      const headers = { Authorization: `Bearer ${TOKEN}`, ...init.headers };
      try {
        return await readReply(await fetch(address() + path, { ...init, headers }));
      } catch (cause) {
        await sleep(100); // for the server's last words
        throw new Error(`${init.method} ${path} got no answer. The server wrote:\n${server().output()}`, {
          cause,
        });
      }
    },
    async run(fn, argument) {
      const { connect } = await import("chatkeep");
      return fn(connect(address(), { token: TOKEN, retries: 0 }), argument);
    },
  };
}

/** Waits for `condition`. The limit only stops a hang; it measures nothing. */
export async function until(what, condition) {
  const limit = Date.now() + 60_000;
  while (!(await condition())) {
    if (Date.now() > limit) throw new Error(`gave up waiting until ${what}`);
    await sleep(50);
  }
}
