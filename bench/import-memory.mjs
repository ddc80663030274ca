// Imports a generated ChatGPT zip with the command and in Chromium, and prints the time and the
// peak memory of each. It needs Linux, a build, and about four times the zip's size on disk.
//
//   node bench/import-memory.mjs [--text MB] [--images MB] [--nested] [--hosts native,chromium]
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { createWriteStream, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { parseArgs, promisify } from "node:util";
import { startChromium } from "../e2e/hosts/chromium.mjs";
import { serveSite } from "../e2e/hosts/site.mjs";
import { built, scratch } from "../e2e/hosts/support.mjs";
import { chatGPTConversation, zip } from "../e2e/import-files.mjs";
import { watchProcess, watchTabs } from "./memory.mjs";

const { values: options } = parseArgs({
  options: {
    text: { type: "string", default: "100" },
    images: { type: "string", default: "1000" },
    nested: { type: "boolean", default: false },
    hosts: { type: "string", default: "native,chromium" },
  },
});
const MB = 1e6;
const imageBytes = 1.5 * MB;
const imageCount = Math.round((options.images * MB) / imageBytes);

function* conversations() {
  const word = () => Math.floor(30_000 ** Math.random() * 7919).toString(36);
  const words = Array.from({ length: 1 << 20 }, word);
  const text = (count) => {
    const start = Math.floor(Math.random() * (words.length - count));
    return words.slice(start, start + count).join(" ");
  };
  // The first conversation has more images than would fit in memory together.
  const unused = Array.from({ length: imageCount }, (_, i) => ({ image: `file_${(i * 7919) % imageCount}` }));
  for (let i = 0, bytes = 0; bytes < options.text * MB || unused.length > 0; i++) {
    const turns = Array.from({ length: 20 }, (_, turn) => text(turn % 2 ? 400 : 40));
    const json = JSON.stringify(chatGPTConversation(`c${i}`, [...turns, ...unused.splice(0, i ? 1 : 120)]));
    bytes += json.length;
    yield (i ? "," : "[") + json;
  }
  yield "]";
}

function* entries() {
  yield ["conversations.json", conversations()];
  for (let i = 0; i < imageCount; i++) yield [`file_${i}.dat`, ["GIF8", randomBytes(imageBytes)]];
}

const hosts = {
  async native(file) {
    const run = promisify(execFile)(built("chatkeep"), ["import", "--json", "--db", `${file}.db`, file]);
    const peak = watchProcess(run.child);
    return { report: JSON.parse((await run).stdout), memory: `${peak()} MB resident at most` };
  },

  async chromium(file) {
    const [browser, site] = [await startChromium(), await serveSite()];
    try {
      const [page] = browser.pages();
      await page.goto(`${site.url}/blank.html`);
      await page.setContent("<input type=file>");
      await page.setInputFiles("input", file);
      const growth = await watchTabs(await browser.browser().newBrowserCDPSession());
      await page.evaluate(async () => {
        globalThis.store = await (await import("/chatkeep.js")).open("bench");
      });
      const report = await page.evaluate(() => store.import(document.querySelector("input").files[0]));
      const { most, from } = growth();
      return { report, memory: `${most} MB at most, above the blank tab's ${from} MB` };
    } finally {
      await browser.close();
      site.stop();
    }
  },
};

const file = join(scratch(), "export.zip");
await pipeline(zip(options.nested ? [["inner.zip", zip(entries())]] : entries()), createWriteStream(file));
console.log(
  `${Math.round(statSync(file).size / MB)} MB zip: ${options.text} MB of JSON, ${imageCount} images`,
);
for (const name of options.hosts.split(",")) {
  const start = performance.now();
  const { report, memory } = await hosts[name](file);
  if (report.skipped.length > 0 || report.files_missing) throw new Error(JSON.stringify(report));
  const seconds = Math.round((performance.now() - start) / 1000);
  console.log(`${name}: ${report.imported} sessions, ${report.messages} messages, ${seconds} s, ${memory}`);
}
