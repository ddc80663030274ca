// The library's `open()` in a page of the machine's Chromium, one name for each store.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { serveSite } from "./site.mjs";
import { scratch } from "./support.mjs";

/** Starts Chromium on a profile on disk. Playwright's usual contexts keep OPFS in memory. */
export function startChromium(profile = scratch()) {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
    .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH; install it");
  return chromium.launchPersistentContext(profile, { executablePath });
}

// Without these, performance.now() moves in steps of 0.1 ms.
const ISOLATED = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

const movableClock = (seconds) => `{
  const now = Date.now;
  globalThis.clockOffset = ${seconds};
  Date.now = () => now() + Math.round(1000 * globalThis.clockOffset);
}`;

export async function launch({ plain = false, preciseTimers = false } = {}) {
  let offset = 0;
  let opened = 0;
  const browser = await startChromium();
  const site = await serveSite({
    rewrite: (path, bytes) =>
      !plain && path === "/chatkeep-worker.js" ? movableClock(offset) + bytes : bytes,
    headers: preciseTimers ? ISOLATED : {},
  });
  const [page] = browser.pages();
  await page.goto(`${site.url}/blank.html`);

  async function open() {
    const name = `store-${opened++}`;
    const openInPage = () =>
      page.evaluate(async (name) => {
        globalThis.store = await (await import("/chatkeep.js")).open(name);
      }, name);
    offset = 0;
    await openInPage();
    return {
      page,
      send: (path, init) => page.evaluate(sendInPage, [path, init]),
      run: (fn, argument) => page.evaluate(`(${fn})(store, ${JSON.stringify(argument)})`),
      async setClock(seconds) {
        offset = seconds;
        await page.workers().at(-1).evaluate(`clockOffset = ${seconds}`);
      },
      async restart() {
        await page.reload();
        await openInPage();
      },
      close: () => page.evaluate("store.close()"),
    };
  }

  async function stop() {
    await browser.close();
    site.stop();
  }

  return { open, stop };
}

async function sendInPage([path, init]) {
  const response = await globalThis.store.fetch(path, init);
  return { status: response.status, type: response.headers.get("Content-Type"), text: await response.text() };
}
