import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Driver } from "./driver.mjs";
import { hermesSessions, jsonl } from "./fixtures.mjs";
import { startChromium } from "./hosts/chromium.mjs";
import { unless } from "./hosts/index.mjs";
import { launch } from "./hosts/native.mjs";
import { serveSite } from "./hosts/site.mjs";

test("the dashboard imports, searches, exports, and sweeps only what is empty", {
  skip: unless("chromium"),
}, async (t) => {
  const site = await serveSite();
  t.after(site.stop);
  const browser = await startChromium();
  t.after(() => browser.close());
  const [page] = browser.pages();
  const errors = []; // a breach of the content security policy lands here too
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));

  const click = (name, within = page) => within.getByRole("button", { name }).first().click();
  const see = (text, within = page) => within.getByText(text).first().waitFor();
  const names = (within) => within.locator("li strong").allTextContents();
  const region = (name) => page.getByRole("region", { name });
  const dialog = page.getByRole("dialog");
  async function importFile(text) {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), click("Import a file")]);
    await chooser.setFiles({ name: "export.jsonl", mimeType: "text/plain", buffer: Buffer.from(text) });
  }

  await page.goto(site.url);
  await see("No sessions yet");
  await importFile("Dear diary");
  await see(/\w/, page.getByRole("alert"));
  await importFile(jsonl(hermesSessions()));
  await see("Imported 5 sessions and 9 messages.");

  await click("Delete empty (1)");
  await dialog.waitFor();
  assert.deepEqual(await names(dialog), ["Opened by mistake"]);
  await click("Move to trash", dialog);
  await see("Moved 1 empty session to the trash.");

  await page.reload();
  await see("Delete empty (0)");
  await see("4 sessions");
  await page.getByRole("searchbox").pressSequentially("stop ngi");
  const results = page.getByRole("list", { name: "Results" });
  await see("Stop nginx.", results);
  await see("rewound", results);
  await click("Port clash", results);
  await page.getByRole("searchbox").clear();
  const [download] = await Promise.all([page.waitForEvent("download"), click("Export")]);
  assert.match(readFileSync(await download.path(), "utf8"), /"type":"end","sessions":5,"messages":9}\n$/);
  await see("Use <b>8080</b> instead.", region("Transcript"));
  await click("Sourdough starter");
  await see("0 live, 2 archived messages", region("Transcript"));
  await see("It is probably too cold.", region("Transcript"));
  await click("Restore", region("Transcript"));
  await see("2 messages", region("Transcript"));

  await click("Move to trash", region("Transcript"));
  await see("3 sessions");
  await click("Trash", page.getByRole("navigation"));
  await see("2 sessions in the trash");
  await click("Restore", page.getByRole("listitem").filter({ hasText: "Sourdough" }));
  await see("1 session in the trash");
  await click("Empty the trash");
  await click("Erase", dialog);
  await see("The trash is empty.");

  await page.reload();
  await click("Sourdough starter");
  await see("2 messages", region("Transcript"));
  assert.deepEqual(errors, []);
});

test("the address that serve prints shows the server's store, and hides the token", {
  skip: unless("chromium"),
}, async (t) => {
  const server = await (await launch({ plain: true })).open();
  t.after(server.close);
  await new Driver(server).chat("s", ["u1"], { title: "Kept by the server" });
  const browser = await startChromium();
  t.after(() => browser.close());
  const [page] = browser.pages();

  await page.goto(`${server.url}/#token=${server.token}`);
  await page.getByText("Kept by the server").waitFor();
  assert.equal(page.url(), `${server.url}/`);
  await page.reload();
  await page.getByText("Kept by the server").waitFor();
  await page.getByRole("button", { name: "Show this browser’s history" }).click();
  await page.getByText("No sessions yet").waitFor();
});
