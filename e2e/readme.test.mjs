// Runs the README's examples as they are written, and follows the manual's links.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { connect } from "chatkeep";
import { startChromium } from "./hosts/chromium.mjs";
import { serveSite } from "./hosts/site.mjs";
import { ROOT, scratch, TOKEN } from "./hosts/support.mjs";
import { chatGPTConversation } from "./import-files.mjs";
import { nativeHub } from "./sync.mjs";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const examples = (language) =>
  [...read("README.md").matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"))].map(
    ([, code]) => code,
  );

test("the ten lines store a chat, find a rewound turn and sync it", async (t) => {
  const [lines] = examples("js");
  assert.ok(lines.trim().split("\n").length <= 10);
  const [site, browser] = await Promise.all([serveSite(), startChromium()]);
  const hub = await nativeHub(join(scratch(), "hub.db"), site.url);
  t.after(() => Promise.all([browser.close(), hub.stop(), site.stop()]));

  const page = await browser.newPage();
  const given = `const url = ${JSON.stringify(hub.url)}, token = ${JSON.stringify(TOKEN)};`;
  const body = `${given}\n${lines.replace('"chatkeep"', '"/chatkeep.js"')}\nexport { results };`;
  await page.route("**/readme.js", (route) => route.fulfill({ contentType: "text/javascript", body }));
  await page.goto(`${site.url}/blank.html`);
  const results = await page.evaluate(async () => (await import("/readme.js")).results);
  assert.deepEqual(
    results.map(({ snippet, state }) => [snippet, state]),
    [["Near Gion.", "rewound"]],
  );
  assert.deepEqual((await connect(hub.url, { token: TOKEN }).search("gion")).results, results);
});

test("the commands import, search and export", async () => {
  const commands = examples("sh").find((code) => code.startsWith("dist/chatkeep"));
  const cwd = scratch();
  symlinkSync(join(ROOT, "dist"), join(cwd, "dist"));
  writeFileSync(
    join(cwd, "conversations.json"),
    JSON.stringify([chatGPTConversation("trip", ["Near Gion."])]),
  );
  const env = { PATH: process.env.PATH, HOME: cwd };
  const { stdout } = await promisify(execFile)("bash", ["-ec", commands], { cwd, env });
  assert.match(stdout, /Near Gion\./);
  assert.match(readFileSync(join(cwd, "backup.jsonl"), "utf8"), /Near Gion\./);
});

test("every link in the manual leads to a file, and to a heading that it has", () => {
  const pages = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .trim()
      .replaceAll(" ", "-");
  for (const page of ["README.md", ...pages.map((name) => `docs/${name}`)]) {
    for (const [link, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      assert.ok(existsSync(join(ROOT, target)), `${page} has ${link}`);
      if (anchor)
        assert.ok(
          read(target)
            .match(/^#+ .*/gm)
            .map(anchorOf)
            .includes(anchor),
          `${page} has ${link}`,
        );
    }
  }
});
