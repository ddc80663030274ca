// Usage: node bench/search.mjs [--size 200000] [--history CHATS.jsonl]
// Times searches and recalls of many kinds in Chromium, each with another query, and prints a table.
import { parseArgs } from "node:util";
import { startChromium } from "../e2e/hosts/chromium.mjs";
import { serveSite } from "../e2e/hosts/site.mjs";
import { asHermes, COMMON, fileMessageMaker, history, messageMaker } from "./history.mjs";
import { pageWithStore } from "./page.mjs";

const { values } = parseArgs({
  options: { size: { type: "string", default: "200000" }, history: { type: "string" } },
});
const QUERIES = 31;
const maker = () => (values.history ? fileMessageMaker(values.history) : messageMaker(1));

// Words are drawn from the text, so that each is asked for as often as it is written.
const next = maker();
const texts = Array.from({ length: 10 * QUERIES }, (_, n) => next(n).content.match(/\p{L}{2,}/gu) ?? []);
const drawn = (count) =>
  texts
    .filter((words) => words.length > count + 2)
    .slice(0, QUERIES)
    .map((words) => words.slice(2, 2 + count).join(" "));
const [words, common] = [drawn(1), Array(QUERIES).fill(COMMON)];

const site = await serveSite();
const browser = await startChromium();
try {
  const page = await pageWithStore(browser, site);
  let [lines, sessions, middle] = [[], 0, 0];
  const flush = () => page.evaluate((file) => store.import(file), lines.splice(0).join("\n"));
  for (const session of history(Number(values.size), maker())) {
    const source = ++sessions % 100 === 0 ? "rare" : "cli";
    if (sessions % 50 === 0) session.messages[0].role = "system";
    middle = session.started_at - values.size / 2;
    if (lines.push(JSON.stringify({ ...asHermes(session), source })) === 200 || sessions === 1) await flush();
  }
  if (lines.length > 0) await flush();
  await page.evaluate(() => store.search("anything"));

  const narrow = {
    source: { source: "rare" },
    role: { role: "system" },
    session: { session_id: "chat-77" },
    time: { after: middle, before: middle + 2000 },
    state: { state: "rewound" },
  };
  const jobs = [
    ["a word", "search", words],
    ["two words", "search", drawn(2)],
    ["a phrase", "search", drawn(2).map((pair) => `"${pair}"`)],
    ["a prefix", "search", words.map((word) => `${word.slice(0, 3)}*`)],
    ["a misspelt word", "search", words.map((word) => `${word}qz`)],
    ["a word in every message", "search", common],
    ["a word, newest", "search", words, { sort: "newest" }],
    ["a word in every message, newest", "search", common, { sort: "newest" }],
    ...Object.entries(narrow).flatMap(([name, filter]) => [
      [`a word, narrow ${name}`, "search", words, filter],
      [`a word in every message, narrow ${name}`, "search", common, filter],
    ]),
    ["recall", "recall", drawn(8)],
    ["recall, narrow source", "recall", drawn(8), narrow.source],
    ["recall, narrow time", "recall", drawn(8), narrow.time],
  ];
  console.log("| Query | Mean, ms | Worst, ms |\n|---|--:|--:|");
  for (const [name, ...job] of jobs) {
    const times = await page.evaluate(async ([call, queries, options]) => {
      const times = [];
      for (const q of queries) {
        const start = performance.now();
        await store[call](q, options ?? {});
        times.push(performance.now() - start);
      }
      return times.sort((a, b) => a - b);
    }, job);
    const mean = times.reduce((sum, ms) => sum + ms) / times.length;
    console.log(`| ${name} | ${mean.toFixed(1)} | ${times.at(-1).toFixed(0)} |`);
  }
} finally {
  await browser.close();
  site.stop();
}
