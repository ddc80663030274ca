// What makes the site an app that opens with the network off: its manifest, icons and service worker.
import { createHash } from "node:crypto";
import { copyFile, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

const source = join(import.meta.dirname, "../static/offline");
const worker = "sw.js";

/** Call it once every other file of the site is in `outdir`, since the worker lists them all. */
export async function addOffline(outdir) {
  for (const name of ["manifest.json", "icon-192.png", "icon-512.png"]) {
    await copyFile(join(source, name), join(outdir, name));
  }
  const release = {};
  for (const name of (await readdir(outdir)).sort()) {
    if (name === worker || /^[._]/.test(name)) continue; // hosts do not serve dot files, or their own settings
    const bytes = await readFile(join(outdir, name));
    release[name] = `sha256-${createHash("sha256").update(bytes).digest("base64")}`;
  }
  await build({
    entryPoints: [join(source, "service-worker.ts")],
    outfile: join(outdir, worker),
    define: { thisRelease: JSON.stringify(release) },
    bundle: true,
    target: "es2022",
    logLevel: "warning",
  });
}
