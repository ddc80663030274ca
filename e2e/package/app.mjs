// A developer's project outside the checkout, and the ways to run it.
import { execFile } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { scratch } from "../hosts/support.mjs";

/** What app/story.js gives when all is well. */
export const ENDING = "swept 1, found rewound: Why is my loaf dense?";

/** Runs a command to its end, and gives what it printed. */
export async function run(cwd, [command, ...args], env) {
  const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 1 << 26 };
  const { stdout } = await promisify(execFile)(command, args, options).catch((error) => {
    throw new Error(error.message + error.stdout);
  });
  return stdout.trim();
}

export function newApp() {
  const app = scratch();
  cpSync(join(import.meta.dirname, "app"), app, { recursive: true });
  writeFileSync(join(app, "package.json"), '{"private": true, "type": "module"}');
  return app;
}

/** Loads the app's page, and gives what it says and the addresses of what it and its workers fetched. */
export async function visit(browser, url) {
  const fetched = [];
  const note = (request) => fetched.push(request.url());
  browser.on("request", note);
  const page = await browser.newPage();
  await page.goto(url);
  const text = await page.locator("output:not(:empty)").textContent({ timeout: 120_000 });
  await page.close();
  browser.off("request", note);
  return { text, fetched };
}
