// Builds an earlier release, and tries an upgrade from it to the build in dist, in every program that holds a store.
//
//   node scripts/check-upgrade.mjs COMMIT          makes every check
//   node scripts/check-upgrade.mjs COMMIT --keep   only writes a small recording, for e2e/upgrade.test.mjs
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startChromium } from "../e2e/hosts/chromium.mjs";
import { built, ROOT, scratch } from "../e2e/hosts/support.mjs";
import { record, saveRecording } from "../e2e/upgrade/recording.mjs";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { keep: { type: "boolean" } } });
if (positionals.length !== 1) {
  console.error("usage: node scripts/check-upgrade.mjs COMMIT [--keep]");
  process.exit(2);
}

/** Builds a commit once, in .tools. */
function buildRelease(name) {
  const git = (...args) => execFileSync("git", args, { cwd: ROOT, maxBuffer: 1 << 30 });
  const commit = String(git("rev-parse", "--verify", `${name}^{commit}`)).trim();
  const root = join(ROOT, ".tools/releases", commit);
  if (existsSync(join(root, "dist/built"))) return root;
  mkdirSync(root, { recursive: true });
  execFileSync("tar", ["-x", "-C", root], { input: git("archive", commit) });
  execFileSync("./build.sh", { cwd: root, stdio: "inherit" });
  writeFileSync(join(root, "dist/built"), "");
  return root;
}

built("chatkeep");
const root = buildRelease(positionals[0]);
const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

console.error(`== recording release ${version}`);
const folder = values.keep ? join(ROOT, "e2e/upgrade/testdata") : scratch();
const browser = await startChromium();
const recording = await record(root, browser, { small: values.keep }).finally(() => browser.close());
mkdirSync(folder, { recursive: true });
saveRecording(join(folder, `${version}.json.br`), recording);

if (!values.keep) {
  const files = ["e2e/upgrade.test.mjs", "e2e/upgrade/side-by-side.mjs"];
  const { status } = spawnSync(
    process.execPath,
    ["--liftoff-only", "--test", "--test-reporter=spec", ...files],
    {
      cwd: ROOT,
      env: { ...process.env, CHATKEEP_RECORDINGS: folder, CHATKEEP_EARLIER: root },
      stdio: "inherit",
    },
  );
  process.exitCode = status ?? 1;
}
