// Scrolls and types in the dashboard, over 10,000 chats and a transcript of 10,000 messages, and prints the
// longest task on the page's thread for each job. It fails if one is over 50 ms.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startChromium } from "../e2e/hosts/chromium.mjs";
import { serveSite } from "../e2e/hosts/site.mjs";
import { scratch } from "../e2e/hosts/support.mjs";
import { asHermes, messageMaker } from "./history.mjs";

const SIZE = 10_000;
const LIMIT_MS = 50;
const CODE = `\n\n\`\`\`js\n${"const total = items.reduce((sum, { price }) => sum + price * 1.2, 0); // with tax\n".repeat(15)}\`\`\`\n\n- **one**\n- two`;

// `--cpu` judges by the thread's CPU time, for a machine that is busy with other work.
const { cpu } = parseArgs({ options: { cpu: { type: "boolean" } } }).values;

function writeHistory() {
  const message = messageMaker(1);
  const now = Date.now() / 1000;
  const lines = Array.from({ length: SIZE }, (_, n) => {
    const timestamp = now - n * 7200;
    const messages = Array.from({ length: n === 0 ? SIZE : 2 }, (_, id) => {
      const { role, content } = message(id);
      return { id: id + 1, role, timestamp, content: id % 6 === 5 ? content + CODE : content };
    });
    return JSON.stringify(asHermes({ id: `chat-${n}`, title: `Chat ${n}`, started_at: timestamp, messages }));
  });
  const file = join(scratch(), "history.jsonl");
  writeFileSync(file, lines.join("\n"));
  return file;
}

/** Runs a job under Chromium's tracing, and gives the tasks of the page's thread. */
async function tasksOf(page, job) {
  const session = await page.context().newCDPSession(page);
  const events = [];
  session.on("Tracing.dataCollected", ({ value }) => events.push(value));
  await session.send("Tracing.start", {
    traceConfig: { includedCategories: ["disabled-by-default-devtools.timeline", "blink.user_timing"] },
  });
  await page.evaluate(() => void performance.mark("page"));
  await job();
  await page.waitForTimeout(500); // for the work that the job left behind
  await Promise.all([
    new Promise((done) => session.once("Tracing.tracingComplete", done)),
    session.send("Tracing.end"),
  ]);
  await session.detach();
  const { pid, tid } = events.flat().find(({ name }) => name === "page");
  return events.flat().filter((event) => event.name === "RunTask" && event.pid === pid && event.tid === tid);
}

const site = await serveSite();
const browser = await startChromium(undefined, {
  serviceWorkers: "block",
  viewport: { width: 1280, height: 900 },
});
try {
  const [page] = browser.pages();
  page.setDefaultTimeout(600_000);
  await page.goto(site.url);
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    page.getByText("Import your history").click(),
  ]);
  await chooser.setFiles(writeHistory());
  await page.getByText(/^Imported /).waitFor();
  await page.reload();
  await page.locator(".chat-row").first().waitFor();

  // Only plain selectors are used from here on, since Playwright's others would make tasks of their own.
  const has = (selector) => page.evaluate((selector) => document.querySelector(selector) !== null, selector);
  async function wheel(x, by, done) {
    await page.mouse.move(x, 450);
    for (let turns = 0; !(await done(turns)); turns++) await page.mouse.wheel(0, by);
  }
  async function appear(selector) {
    while (!(await has(selector))) await page.waitForTimeout(50);
  }
  async function type(selector, text) {
    await page.evaluate((selector) => document.querySelector(selector).focus(), selector);
    await page.keyboard.type(text, { delay: 120 });
  }
  const jobs = {
    "scroll the list to its end": () => wheel(150, 1500, () => has(`a[href$="chat-${SIZE - 1}"]`)),
    async "open the long transcript"() {
      await page.evaluate(() => location.assign("#/chat/chat-0"));
      await appear(".hljs-keyword");
    },
    "scroll it up": () => wheel(800, -500, (turns) => turns === 200),
    "scroll it down": () => wheel(800, 500, (turns) => turns === 100),
    "type a message": () => type(".chat-foot textarea", "The quick brown fox jumps over the lazy dog"),
    async "type a search"() {
      await type(".search input", "the sta");
      await appear(".hits mark");
    },
  };

  console.log("| Job | Tasks | Longest, ms | Longest, ms of CPU |\n|---|--:|--:|--:|");
  for (const [name, job] of Object.entries(jobs)) {
    const tasks = await tasksOf(page, job);
    const [wall, used] = ["dur", "tdur"].map(
      (key) => tasks.reduce((most, task) => Math.max(most, task[key] ?? 0), 0) / 1000,
    );
    console.log(`| ${name} | ${tasks.length} | ${wall.toFixed(0)} | ${used.toFixed(0)} |`);
    if ((cpu ? used : wall) > LIMIT_MS) process.exitCode = 1;
  }
} finally {
  await browser.close();
  site.stop();
}
