// Times each operation on each host at each size, and prints a Markdown table.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { basename } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { built } from "../e2e/hosts/support.mjs";
import {
  asHermes,
  CHINESE_PAIR,
  COMMON,
  chinese,
  history,
  LONG,
  messageMaker,
  RARE,
  RARE_COUNT,
} from "./history.mjs";
import { measureSize, readChats } from "./size.mjs";
import { chosenSubjects } from "./subjects.mjs";

const USAGE = `usage: ./build.sh bench [--hosts native,chromium,workerd] [--sizes 2000,200000]
                        [--operations load,search-rare,...] [--samples 300] [--text CHATS.jsonl]...`;
const CHINESE_SHARE = 0.05;
const ROUNDS = 10;
const FILL_BATCH = 5000; // messages; a batch must fit in one request

const message = messageMaker(2);
const search = (q, answer) => ({ operation: "search", input: () => ({ q, limit: 20 }), answer });

/** The job that every subject is given, and the answer that it must give. Reads come before writes. */
const JOBS = {
  load: { input: () => ({ session: LONG, limit: 50 }), answer: 50 },
  list: { input: () => ({ limit: 20 }), answer: 20 },
  "search-rare": search(RARE, RARE_COUNT),
  "search-common": search(COMMON, 20),
  "search-prefix": search("sta*", 20),
  "search-cjk": search(CHINESE_PAIR, 20),
  append: { input: (n) => ({ session: LONG, message: message(n) }), answer: 1 },
  sweep: { input: () => ({ count: 10 }), answer: 10 },
};

function readOptions() {
  const text = (value) => ({ type: "string", default: value });
  const { values } = parseArgs({
    options: {
      hosts: text(""),
      sizes: text("2000,200000"),
      operations: text(Object.keys(JOBS).join()),
      samples: text("300"),
      text: { type: "string", multiple: true, default: [] },
    },
  });
  const whole = (flag, value, least) => {
    if (!/^\d+$/.test(value) || value < least) throw new Error(`${flag} takes whole numbers from ${least}`);
    return Number(value);
  };
  const operations = values.operations.split(",");
  const unknown = operations.find((name) => !Object.hasOwn(JOBS, name));
  if (unknown !== undefined) throw new Error(`no operation "${unknown}"`);
  return {
    subjects: chosenSubjects(values.hosts),
    sizes: values.sizes.split(",").map((size) => whole("--sizes", size, 1000)),
    samples: whole("--samples", values.samples, ROUNDS),
    operations,
    chats: readChats(values.text),
  };
}

/** Gives the milliseconds that the store took. */
async function fill(store, sessions) {
  let [batch, messages, ms] = [[], 0, 0];
  for (const session of sessions) {
    batch.push(session);
    messages += session.messages.length;
    if (messages < FILL_BATCH) continue;
    ms += await store.fill(batch);
    [batch, messages] = [[], 0];
  }
  return batch.length > 0 ? ms + (await store.fill(batch)) : ms;
}

/** Gives each store's sorted times. The stores take turns, so that a busy moment slows them alike. */
async function measure(stores, job, samples) {
  const { input, answer, operation = job } = JOBS[job];
  const times = stores.map(() => []);
  for (let round = 0; round <= ROUNDS; round++) {
    const inputs = Array.from({ length: Math.ceil(samples / ROUNDS) }, (_, n) => input(n));
    for (const [i, store] of stores.entries()) {
      for (const sample of await store.time(operation, inputs)) {
        assert.equal(sample.answer, answer, `${job} gave a wrong answer`);
        if (round > 0) times[i].push(sample.ms); // the first round warms up
      }
    }
  }
  return times.map((list) => list.sort((a, b) => a - b));
}

const quantile = (sorted, q) => sorted[Math.ceil(q * sorted.length) - 1];
const megabytes = (bytes) => (bytes / 1e6).toFixed(2);
const printRow = (cells) => console.log(`| ${cells.join(" | ")} |`);

async function report(subject, { sizes, operations, samples }) {
  const stores = [];
  try {
    const bulk = { import: [], export: [] };
    for (const size of sizes) {
      const store = await subject.launch();
      stores.push(store);
      bulk.import.push(await fill(store, history(size)));
      const { ms, bytes } = await store.drain();
      assert.ok(bytes > 500 * size, "the export is too short to hold the history");
      bulk.export.push(ms);
      await fill(store, chinese(size * CHINESE_SHARE));
    }
    for (const [name, times] of Object.entries(bulk)) {
      const growth = times.at(-1) / sizes.at(-1) / (times[0] / sizes[0]);
      printRow([subject.name, name, ...times.map((ms) => ms.toFixed(0)), `${growth.toFixed(2)}x a message`]);
    }
    for (const operation of operations) {
      const times = await measure(stores, operation, samples);
      const cells = times.map(
        (list) => `${quantile(list, 0.5).toFixed(2)} (${quantile(list, 0.99).toFixed(2)})`,
      );
      const growth = quantile(times.at(-1), 0.5) / quantile(times[0], 0.5);
      printRow([subject.name, operation, ...cells, `${growth.toFixed(2)}x`]);
    }
  } finally {
    for (const store of stores) await store.stop();
  }
}

function printDownload() {
  let total = 0;
  const files = globSync(`${built("site")}/*.wasm`).map((file) => {
    const bytes = gzipSync(readFileSync(file), { level: 9 }).length;
    total += bytes;
    return `${basename(file)} ${(bytes / 1e6).toFixed(2)}`;
  });
  console.log(`WebAssembly, gzipped: ${(total / 1e6).toFixed(2)} MB (${files.join(", ")})`);
}

function printSizes({ sizes, chats }) {
  console.log();
  printRow(["Text", "Its size, MB", "Database, MB", "Ratio", "Files with the reserve, MB"]);
  printRow(["---", "--:", "--:", "--:", "--:"]);
  const texts = sizes.map((size) => [
    `${size.toLocaleString("en")} generated messages`,
    history(size).map(asHermes),
  ]);
  if (chats.length > 0) texts.push([`${chats.length} given chats`, chats]);
  for (const [name, sessions] of texts) {
    const { text, pages, files } = measureSize(sessions);
    printRow([name, megabytes(text), megabytes(pages), `${(pages / text).toFixed(2)}x`, megabytes(files)]);
  }
}

let options;
try {
  options = readOptions();
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}
console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.versions.node}`);
printDownload();
console.log(`Milliseconds: the median of ${options.samples} calls, and the 99th percentile in brackets\n`);
const heads = options.sizes.map((size) => `${size.toLocaleString("en")} messages`);
printRow(["Host", "Operation", ...heads, "Growth"]);
printRow(["---", "---", ...heads.map(() => "--:"), "--:"]);
for (const subject of options.subjects) await report(subject, options);
printSizes(options);
