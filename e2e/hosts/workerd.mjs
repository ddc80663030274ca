// `wrangler dev` on the real worker/wrangler.jsonc, one Durable Object for each store.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { overHttp, ROOT, scratch, serve, TOKEN } from "./support.mjs";

/** `secrets` replaces the Worker's secrets. */
export async function launch({ plain = false, secrets = { CHATKEEP_TOKEN: TOKEN } } = {}) {
  const folder = scratch();
  const start = () => startWrangler(folder, secrets, plain ? [] : [ENTRY]);
  let server = await start();
  let opened = 0;

  function openPlain() {
    const restart = async () => {
      await server.stop();
      server = await start();
    };
    return Object.assign(
      overHttp(() => server),
      { restart, close() {} },
    );
  }

  async function openWrapped() {
    const prefix = `/stores/${opened++}`;
    const control = async (path) =>
      (await fetch(`${server.url}${prefix}/test/${path}`, { method: "POST" })).json();
    await control("clock?seconds=0");
    return Object.assign(
      overHttp(() => server, prefix),
      {
        setClock: (seconds) => control(`clock?seconds=${seconds}`),
        restart: async () => assert.match(await control("abort"), /restarted by a test/),
        alarmsRun: () => control("alarms"),
        close() {},
      },
    );
  }

  return { open: plain ? openPlain : openWrapped, stop: () => server.stop() };
}

const ENTRY = join(import.meta.dirname, "workerd-entry.mjs");

export function startWrangler(folder, secrets, entry, config = join(ROOT, "worker/wrangler.jsonc")) {
  // Naming a file keeps a developer's own .dev.vars out of the run.
  const file = join(folder, "secrets.env");
  const lines = Object.entries(secrets).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(file, lines.join(""));
  const args = [
    join(ROOT, "node_modules/wrangler/bin/wrangler.js"),
    "dev",
    ...entry,
    `--config=${config}`,
    `--env-file=${file}`,
    `--persist-to=${folder}`,
    "--ip=127.0.0.1",
    "--port=0",
    "--inspector-port=0",
  ];
  return serve(process.execPath, args, {
    cwd: folder,
    env: {
      WRANGLER_SEND_METRICS: "false",
      CLOUDFLARE_CF_FETCH_ENABLED: "false",
      WRANGLER_HIDE_BANNER: "true", // the banner asks npm for a newer version
      X_LOCAL_OBSERVABILITY: "false", // it records every SQL statement, which makes them several times as slow
      WRANGLER_LOG_PATH: folder,
      WRANGLER_REGISTRY_PATH: join(folder, "registry"),
      NO_COLOR: "1",
    },
    ready: /Ready on (http:\S+)\s/,
  });
}
