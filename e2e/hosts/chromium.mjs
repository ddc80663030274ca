// The machine's Chromium, through Playwright.
import { chromium } from "playwright-core";
import { hostIn, installed } from "./browser.mjs";
import { scratch } from "./support.mjs";

/** Starts Chromium on a profile on disk. Playwright's usual contexts keep OPFS in memory. */
export function startChromium(profile = scratch(), options = {}) {
  const executablePath = installed("chromium", "chromium-browser", "google-chrome");
  return chromium.launchPersistentContext(profile, { executablePath, ...options });
}

export async function launch(options) {
  return hostIn(await startChromium(), options);
}
