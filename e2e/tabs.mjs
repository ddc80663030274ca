// Tabs of one store, in a browser that Playwright or Puppeteer has started. In each, the store is `store`.
import { ENGINES } from "./hosts/engines.mjs";
import { until } from "./hosts/support.mjs";

/** How many times longer than usual the fault tests run. */
export const SOAK = Number(process.env.CHATKEEP_SOAK ?? 1);

/** Gives numbers in [0, 1), the same ones for a seed. */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

let stores = 0;

export class Tabs {
  name = `tabs-${stores++}`;
  #pages = new Set();
  #prepared;

  /** The tabs are closed when the test `t` ends. */
  constructor(t, browser, site, engine = ENGINES.default) {
    this.engine = engine;
    this.browser = browser;
    this.site = site;
    t.after(() => Promise.all([...this.#pages].map((page) => this.close(page))));
  }

  async blank() {
    const page = await this.browser.newPage();
    this.#pages.add(page);
    await page.goto(`${this.site.url}/blank.html`);
    this.#prepared ??= this.engine.prepare(page, this.name);
    await this.#prepared;
    return page;
  }

  /** Opens the store in a page, by default a new one. The first to do so owns it. */
  async open(given, options = this.engine.options) {
    const page = given ?? (await this.blank());
    page.client = await page.evaluate(
      async ([name, options]) => {
        globalThis.store = await (await import("/chatkeep.js")).open(name, options);
        return store.client;
      },
      [this.name, options],
    );
    return page;
  }

  /** Finds the one of `pages` that has the owner's lock, by asking the first. */
  async owner(pages) {
    let owner;
    await until("a tab owns the store", async () => {
      const held = await pages[0].evaluate(async () =>
        (await navigator.locks.query()).held.map(({ name, clientId }) => ({ name, clientId })),
      );
      const holder = (name) => held.find((lock) => lock.name === name)?.clientId;
      const id = holder(`chatkeep:${this.name}`);
      owner = id && pages.find(({ client }) => holder(`chatkeep:${this.name}:client:${client}`) === id);
      return owner;
    });
    return owner;
  }

  async close(page) {
    this.#pages.delete(page);
    await page.close();
  }

  /** Kills a page's renderer, so that none of its code runs again. Only Chromium can. */
  async kill(page) {
    const crashed = page.waitForEvent("crash");
    const session = await this.browser.newCDPSession(page);
    session.send("Page.crash").catch(() => {});
    await crashed;
    await this.close(page);
  }
}

/** Imports `count` sessions of 9 KB, from a page. */
export function importFiller(count) {
  const line = (i) => `${JSON.stringify({ messages: [{ role: "user", content: `${i}`.padEnd(9000) }] })}\n`;
  return store.import(new Blob(Array.from({ length: count }, (_, i) => line(i))));
}
