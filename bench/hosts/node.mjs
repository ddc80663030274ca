// A store in a Node process of its own.
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { scratch } from "../../e2e/hosts/support.mjs";
import { memory } from "../memory.mjs";
import { sizeOf } from "./http.mjs";

const program = fileURLToPath(new URL("../stores/node-process.mjs", import.meta.url));

/** Launches "chatkeep", or "sqlite" or "floor", which are ../stores/sql.mjs on node:sqlite. */
export async function launch(name) {
  const file = join(scratch(), "bench.db");
  let child;
  let ended;
  async function answer() {
    const [message] = await Promise.race([once(child, "message"), ended]);
    if (!message?.result) throw new Error(message?.error ?? "the store's process ended");
    return message.result;
  }
  function stop() {
    if (child?.connected) child.disconnect();
    return ended;
  }
  async function restart() {
    await stop();
    child = fork(program, [name, file]);
    ended = once(child, "exit");
    return (await answer()).ms;
  }
  await restart();
  return {
    run(steps, keep) {
      child.send({ steps, keep });
      return answer();
    },
    restart,
    size: () => sizeOf(file),
    peak: () => memory(child.pid, "VmHWM"),
    stop,
  };
}
