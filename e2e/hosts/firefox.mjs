// The machine's Firefox, through Puppeteer, since Playwright needs a build of its own.
import puppeteer from "puppeteer-core";
import { hostIn, installed } from "./browser.mjs";
import { scratch } from "./support.mjs";

export function startFirefox(prefs = {}) {
  return puppeteer.launch({
    browser: "firefox",
    executablePath: installed("firefox-esr", "firefox"),
    userDataDir: scratch(),
    timeout: 120_000,
    // The tests use 127.0.0.1 alone, and Firefox would otherwise look for updates to its settings.
    extraPrefsFirefox: { "network.dns.disabled": true, "network.proxy.type": 0, ...prefs },
  });
}

export async function launch(options) {
  return hostIn(await startFirefox(), options);
}
