// The dashboard as `chatkeep serve` and `wrangler dev` send it, under their content security policy.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { Driver } from "./driver.mjs";
import { startChromium } from "./hosts/chromium.mjs";
import { chosenHosts } from "./hosts/index.mjs";
import { serveSite } from "./hosts/site.mjs";

describe("the dashboard's policy", { timeout: 180_000 }, () => {
  let browser;
  after(() => browser?.close());

  for (const { name, launch } of chosenHosts().filter((host) => host.network)) {
    test(`from ${name} lets it work and reach what its user chooses, and runs no other script`, async (t) => {
      const host = await launch({ plain: true });
      const store = new Driver(await host.open());
      const elsewhere = await serveSite({ headers: { "Access-Control-Allow-Origin": "*" } });
      t.after(() => Promise.all([store.instance.close(), host.stop(), elsewhere.stop()]));
      const { url, token } = store.instance;
      await store.ok("POST /api/sessions", { title: "On the server" });

      browser ??= await startChromium();
      const page = await browser.newPage();
      const violations = [];
      page.on(
        "console",
        (message) => /Content Security Policy/.test(message.text()) && violations.push(message.text()),
      );
      const response = await page.goto(`${url}/#token=${token}`);
      assert.match(response.headers()["content-security-policy"], /frame-ancestors 'none'/);
      await page.getByText("On the server").first().waitFor();
      assert.equal(await page.evaluate(useLocalStore), 0);
      assert.equal((await page.evaluate(hearFeed, token)).all, true);
      assert.deepEqual(violations, []);

      await page.goto(`${url}/main.css`); // a document that has the header, and no policy of its own
      const outcome = await page.evaluate(reach, elsewhere.url);
      assert.deepEqual(outcome, { fetched: true, image: "load", script: "error", inline: false });
      await page.close();
    });
  }
});

async function useLocalStore() {
  const store = await (await import("/chatkeep.js")).open("local");
  const { total } = await store.listSessions();
  await store.close();
  return total;
}

function hearFeed(token) {
  const bearer = `bearer.${btoa(token).replaceAll("=", "")}`;
  const socket = new WebSocket(`ws://${location.host}/api/changes`, ["chatkeep", bearer]);
  return new Promise((resolve, reject) => {
    socket.onmessage = ({ data }) => resolve(JSON.parse(data));
    socket.onclose = ({ code }) => reject(new Error(`the feed closed with ${code}`));
  });
}

async function reach(origin) {
  const add = (tag, properties) =>
    document.body.appendChild(Object.assign(document.createElement(tag), properties));
  const load = (tag, properties) =>
    new Promise((resolve) => {
      const settle = ({ type }) => resolve(type);
      add(tag, { ...properties, onload: settle, onerror: settle });
    });
  add("script", { text: "globalThis.inline = true" });
  return {
    fetched: (await fetch(`${origin}/icon.svg`)).ok,
    image: await load("img", { src: `${origin}/icon.svg` }),
    script: await load("script", { type: "module", src: `${origin}/chatkeep.js` }),
    inline: globalThis.inline === true,
  };
}
