// examples/ai-sdk, built by Vite and used in Chromium.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { build, preview } from "vite";
import example from "../examples/ai-sdk/package.json" with { type: "json" };
import { MODEL, serveModel } from "./chat-model.mjs";
import { startChromium } from "./hosts/chromium.mjs";
import { ROOT, scratch, until } from "./hosts/support.mjs";

async function serveExample(t) {
  const root = scratch();
  const filter = (path) => !/ai-sdk[/\\](node_modules|dist)$/.test(path);
  cpSync(join(ROOT, "examples/ai-sdk"), root, { recursive: true, filter });
  for (const name of Object.keys(example.dependencies)) {
    const link = join(root, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(name === "chatkeep" ? ROOT : join(ROOT, "node_modules", name), link);
  }
  await build({ root, logLevel: "error" });
  const server = await preview({ root, preview: { host: "127.0.0.1", port: 0 } });
  t.after(() => server.close());
  return server.resolvedUrls.local[0];
}

test("the example keeps edits, a stopped reply and one cut off by a closed tab", async (t) => {
  const [url, model, browser] = await Promise.all([serveExample(t), serveModel(), startChromium()]);
  t.after(() => browser.close());
  t.after(model.stop);
  let page = await browser.newPage();
  const press = (name) => page.getByRole("button", { name }).last().click();
  const send = async (text) => {
    await page.getByLabel("Message").fill(text);
    await press("Send");
  };
  const shows = (...texts) =>
    until(texts.join(), async () => `${await page.locator("article p").allTextContents()}` === `${texts}`);
  const finds = async (word) => {
    await page.getByLabel("Search").fill(word);
    await page.getByRole("link", { name: word }).waitFor();
  };

  await page.goto(url);
  await page.getByLabel("Address").fill(model.url);
  await page.getByLabel("Model name").fill(MODEL);
  await send("Where to stay?");
  await model.say("Near Gion.");
  await shows("Where to stay?", "Near Gion.");
  page.once("dialog", (dialog) => dialog.accept("Where to eat?"));
  await press("Edit");
  await model.say("Nishiki.");
  await shows("Where to eat?", "Nishiki.");
  await press("Regenerate");
  const stopped = await model.next();
  assert.deepEqual(stopped.request.messages, [{ role: "user", content: "Where to eat?" }]);
  await stopped.delta({ content: "Pontocho, or" });
  await shows("Where to eat?", "Pontocho, or");
  await press("Stop");

  await send("And then?");
  const cut = await model.next();
  await cut.delta({ content: "Walk to" });
  await cut.delta({ content: " Yasaka" });
  await finds("Yasaka");
  const address = page.url();
  await page.close();

  page = await browser.newPage();
  await page.goto(address);
  await shows("Where to eat?", "Pontocho, or", "And then?", "Walk to Yasaka");
  await finds("Gion");
  await finds("Nishiki");
  assert.equal(await page.getByRole("alert").textContent(), "");
});
