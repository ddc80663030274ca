// The machine's Chromium, through Playwright.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";
import { hostIn, installed } from "./browser.mjs";
import { NO_WASM_OPTIMISER, scratch, TESTING } from "./support.mjs";

const FULL_BROWSERS = ["chromium", "chromium-browser", "google-chrome"];
/** The same engine without the browser around it. A test takes a third less time in it. */
const HEADLESS_SHELL = "chromium-headless-shell";

// Without a graphics card, Chromium would emulate one.
const FLAGS = TESTING ? [`--js-flags=${NO_WASM_OPTIMISER}`, "--disable-gpu"] : [];

/**
 * Turns off the address bar's pop-ups, two hidden pages that take half of the time to start. It is done as
 * chrome://flags would do it, since a `--disable-features` of ours would replace Playwright's.
 */
function disableAddressBarPopups(profile) {
  const file = join(profile, "Local State");
  if (existsSync(file)) return;
  const enabled_labs_experiments = ["webui-omnibox-popup@2", "webui-omnibox-aim-popup@2"]; // 2 is "Disabled"
  mkdirSync(profile, { recursive: true });
  writeFileSync(file, JSON.stringify({ browser: { enabled_labs_experiments } }));
}

/**
 * Starts Chromium on a profile on disk. Playwright's usual contexts keep OPFS in memory. A test gets the headless
 * shell, if that is installed, unless it asks for the `full` browser, which installs apps and keeps a history.
 */
export function startChromium(profile = scratch(), { full = !TESTING, ...options } = {}) {
  if (TESTING) disableAddressBarPopups(profile);
  const executablePath = full ? installed(...FULL_BROWSERS) : installed(HEADLESS_SHELL, ...FULL_BROWSERS);
  const args = [...FLAGS, ...(options.args ?? [])];
  return chromium.launchPersistentContext(profile, { executablePath, ...options, args });
}

/** Starts Chromium through Puppeteer. Playwright keeps every page in the foreground, where none freezes. */
export function startFreezableChromium(options) {
  return puppeteer.launch({
    executablePath: installed(...FULL_BROWSERS),
    args: ["--no-sandbox", ...FLAGS],
    userDataDir: options?.userDataDir ?? scratch(),
    ...options,
  });
}

export async function launch(options) {
  return hostIn(await startChromium(), options);
}
