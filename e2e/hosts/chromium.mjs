// The machine's Chromium, through Playwright.
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";
import { hostIn, installed } from "./browser.mjs";
import { scratch } from "./support.mjs";

const executable = () => installed("chromium", "chromium-browser", "google-chrome");

/** Starts Chromium on a profile on disk. Playwright's usual contexts keep OPFS in memory. */
export function startChromium(profile = scratch(), options = {}) {
  return chromium.launchPersistentContext(profile, { executablePath: executable(), ...options });
}

/** Starts Chromium through Puppeteer. Playwright keeps every page in the foreground, where none freezes. */
export function startFreezableChromium(options) {
  return puppeteer.launch({
    executablePath: executable(),
    args: ["--no-sandbox"],
    userDataDir: options?.userDataDir ?? scratch(),
    ...options,
  });
}

export async function launch(options) {
  return hostIn(await startChromium(), options);
}
