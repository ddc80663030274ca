// The library's `open()` in a page of a browser, one name for each store.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ENGINES } from "./engines.mjs";
import { serveSite } from "./site.mjs";

/** The path of the first of these commands that is installed. */
export function installed(...names) {
  const path = names
    .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
    .find(existsSync);
  if (!path) throw new Error(`${names[0]} is not on PATH; install it`);
  return path;
}

// Without these, performance.now() moves in steps of 0.1 ms.
const ISOLATED = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

const movableClock = (seconds) => `{
  const now = Date.now;
  let offset = ${seconds};
  Date.now = () => now() + Math.round(1000 * offset);
  const clock = new BroadcastChannel("clock");
  clock.onmessage = ({ data }) => data !== "set" && ((offset = data), clock.postMessage("set"));
}`;

/** Makes a host of a browser that Playwright or Puppeteer has started. Its stores are on one of the ENGINES. */
export async function hostIn(
  browser,
  { plain = false, preciseTimers = false, engine = ENGINES.default } = {},
) {
  let offset = 0;
  let opened = 0;
  const site = await serveSite({
    rewrite: (path, bytes) => (!plain && path === engine.worker ? movableClock(offset) + bytes : bytes),
    headers: preciseTimers ? ISOLATED : {},
  });
  const [page] = await browser.pages();
  await page.goto(`${site.url}/blank.html`);

  async function open() {
    const name = `store-${opened++}`;
    const openInPage = () =>
      page.evaluate(
        async ([name, options]) => {
          globalThis.store = await (await import("/chatkeep.js")).open(name, options);
        },
        [name, engine.options],
      );
    offset = 0;
    await engine.prepare(page, name);
    await openInPage();
    return {
      page,
      send(path, { body, ...init }) {
        const bytes = body instanceof Uint8Array;
        return page.evaluate(sendInPage, [
          path,
          init,
          bytes ? Buffer.from(body).toString("base64") : body,
          bytes,
        ]);
      },
      run: (fn, argument) => page.evaluate(`(${fn})(store, ${JSON.stringify(argument)})`),
      setClock(seconds) {
        offset = seconds;
        return page.evaluate(setClockInPage, seconds);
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

async function sendInPage([path, init, given, base64]) {
  const body = base64 ? Uint8Array.fromBase64(given) : given;
  const response = await globalThis.store.fetch(path, { ...init, body });
  return { status: response.status, type: response.headers.get("Content-Type"), text: await response.text() };
}

async function setClockInPage(seconds) {
  const clock = new BroadcastChannel("clock");
  await new Promise((resolve) => {
    clock.onmessage = resolve;
    clock.postMessage(seconds);
  });
  clock.close();
}
