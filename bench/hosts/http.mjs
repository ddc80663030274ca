// `chatkeep serve`, called from Node over loopback with the typed client.
import { globSync, statSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../client/connect.ts";
import { built, scratch, serve, TOKEN } from "../../e2e/hosts/support.mjs";
import { memory } from "../memory.mjs";
import { adapt } from "../stores/chatkeep.mjs";
import { runSteps } from "../stores/steps.mjs";

/** The bytes of a database and its log. */
export const sizeOf = (file) =>
  globSync(`${file}{,-wal}`).reduce((sum, name) => sum + statSync(name).size, 0);

export async function launch() {
  const file = join(scratch(), "bench.db");
  let server;
  let store;
  async function restart() {
    await server?.stop();
    const start = performance.now();
    server = await serve(built("chatkeep"), ["serve", "--db", file, "--listen", "127.0.0.1:0", "--json"], {
      env: { CHATKEEP_TOKEN: TOKEN },
      ready: /"url": ?"(.+?)\/?"/,
    });
    store = adapt(connect(server.url, { token: TOKEN }));
    return performance.now() - start;
  }
  await restart();
  return {
    run: (steps, keep) => runSteps(store, steps, keep),
    restart,
    size: () => sizeOf(file),
    peak: () => memory(server.pid, "VmHWM"),
    stop: () => server.stop(),
  };
}
