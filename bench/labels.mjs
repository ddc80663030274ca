// Usage: node bench/labels.mjs [--sessions 100000]
// Times a page of the list in Chromium, plain and filtered by each kind of label, and prints a table.
import { parseArgs } from "node:util";
import { startChromium } from "../e2e/hosts/chromium.mjs";
import { serveSite } from "../e2e/hosts/site.mjs";
import { pageWithStore } from "./page.mjs";

const { values } = parseArgs({ options: { sessions: { type: "string", default: "100000" } } });
const BATCH = 5000;

/** A backup of the next sessions. Half have one tag, a thousandth another, and each is in one of 100 folders. */
function backup(first) {
  const sessions = Array.from({ length: BATCH }, (_, i) => first + i).map((n) => ({
    type: "session",
    id: `chat-${n}`,
    title: `Chat ${n}`,
    started_at: 1_700_000_000 + n,
    tags: [...(n % 2 ? ["common"] : []), ...(n % 1000 ? [] : ["rare"])],
    folder: `folder-${n % 100}`,
    parent_session_id: n % 1000 === 1 ? "chat-0" : undefined,
  }));
  const lines = [
    { type: "chatkeep", version: 1 },
    ...sessions,
    { type: "end", sessions: BATCH, messages: 0 },
  ];
  return lines.map((line) => JSON.stringify(line)).join("\n");
}

const filters = {
  none: {},
  "a tag that half have": { tag: "common" },
  "a tag that a thousandth have": { tag: "rare" },
  "a folder": { folder: "folder-7" },
  "a parent": { parent_session_id: "chat-0" },
};

const site = await serveSite();
const browser = await startChromium();
try {
  const page = await pageWithStore(browser, site);
  for (let first = 0; first < values.sessions; first += BATCH) {
    await page.evaluate((file) => store.import(file), backup(first));
  }
  const rows = await page.evaluate(async (filters) => {
    const rows = Object.entries(filters).map(([name, filter]) => ({ name, filter, times: [] }));
    for (let round = 0; round < 1000; round++) {
      for (const row of rows) {
        const start = performance.now();
        row.total = (await store.listSessions(row.filter)).total;
        row.times.push(performance.now() - start);
      }
    }
    return rows;
  }, filters);
  console.log("| Filter | Matches | Median, ms |\n|---|--:|--:|");
  for (const { name, total, times } of rows) {
    if (total === 0) throw new Error(`no session matches ${name}`);
    const median = times.sort((a, b) => a - b)[times.length >> 1];
    console.log(`| ${name} | ${total.toLocaleString("en")} | ${median.toFixed(2)} |`);
  }
} finally {
  await browser.close();
  site.stop();
}
