// npm runs this when another project installs chatkeep from git or a folder, which needs a build, and also
// after an install in the checkout, which does not: there it is ./build.sh that installs.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, realpathSync } from "node:fs";

const project = process.env.npm_config_local_prefix ?? ".";
if (realpathSync(project) !== realpathSync(".")) {
  // In a clone of its own, npm has just installed the packages, and the build need not do so again.
  const stamp = "node_modules/.installed-lock.json";
  if (existsSync("node_modules/esbuild") && !existsSync(stamp)) copyFileSync("package-lock.json", stamp);
  // The other project's settings, such as --global, are not for the build's own install.
  const inherited = /^npm_config_(global|location|prefix|dry_run|package_lock)$/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
  execFileSync("bash", ["build.sh"], { stdio: "inherit", env });
}
