// `chatkeep serve`, one process and one file for each store.
import { execFile } from "node:child_process";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { built, overHttp, ROOT, scratch, serve, TOKEN } from "./support.mjs";

export async function launch({ plain = false } = {}) {
  const folder = scratch();
  const command = plain ? built("chatkeep") : await buildWithClock(folder);
  let opened = 0;
  return { open: () => open(command, join(folder, `${opened++}.db`)), stop() {} };
}

async function buildWithClock(folder) {
  const [overlay, command] = [join(folder, "overlay.json"), join(folder, "chatkeep")];
  const clock = join(import.meta.dirname, "testdata/clock.go");
  writeFileSync(overlay, JSON.stringify({ Replace: { "cmd/chatkeep/movable_clock.go": clock } }));
  const flags = ["-trimpath", "-ldflags=-s -w", "-overlay", overlay, "-o", command];
  await promisify(execFile)("go", ["build", ...flags, "./cmd/chatkeep"], { cwd: ROOT });
  return command;
}

async function open(command, file) {
  const clock = `${file}.clock`;
  const setClock = (seconds) => {
    writeFileSync(`${clock}.new`, `${seconds.toFixed(6)}s`);
    renameSync(`${clock}.new`, clock);
  };
  const start = () =>
    serve(command, ["serve", "--db", file, "--listen", "127.0.0.1:0", "--json"], {
      env: { CHATKEEP_TOKEN: TOKEN, CHATKEEP_TEST_CLOCK: clock },
      ready: /"url": ?"(.+?)\/?"/,
    });
  setClock(0);
  let server = await start();
  return Object.assign(
    overHttp(() => server),
    {
      file,
      setClock,
      async restart() {
        await server.stop("SIGKILL");
        server = await start();
      },
      close: () => server.stop(),
    },
  );
}
