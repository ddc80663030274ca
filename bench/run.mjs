// Measures chatkeep beside its peers on each host, and prints a table for each. docs/performance.md has the method.
import { globSync, readFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { built } from "../e2e/hosts/support.mjs";
import { fileMessageMaker, messageMaker, toolMessageMaker } from "./history.mjs";
import { OPERATIONS } from "./jobs.mjs";
import { measure } from "./measure.mjs";
import { HOSTS } from "./subjects.mjs";
import { BASE_SIZE, formatHead, formatRow } from "./table.mjs";

const USAGE = `usage: ./build.sh bench [--hosts ${Object.keys(HOSTS)}] [--histories 20000,200000,tools,CHATS.jsonl]
                        [--operations ${OPERATIONS.slice(1, 4)},...] [--samples 1000] [--alone]`;

/** What is timed by default on a history that is there for its kind of text. */
const FOR_TEXT = ["append", "load", "search"];

function defaultHistories() {
  const shared = process.env.CHATKEEP_SHARED;
  const corpus = shared ? globSync(join(shared, "corpus/*-en.jsonl")).sort() : [];
  return ["20000", "tools", ...corpus].join();
}

function historyFor(word, chosen) {
  const make = (size, kind, maker, usual) => ({
    name: `${size.toLocaleString("en")}${kind && ` ${kind}`}`,
    size,
    maker,
    operations: (name) => (chosen ?? usual).includes(name),
  });
  if (word === "tools") return make(BASE_SIZE, word, toolMessageMaker, FOR_TEXT);
  if (word.endsWith(".jsonl")) {
    return make(BASE_SIZE, basename(word, ".jsonl"), () => fileMessageMaker(word), FOR_TEXT);
  }
  if (!/^\d+$/.test(word) || word < 1000)
    throw new Error('a history is a size from 1000, "tools" or a .jsonl file');
  return make(Number(word), "", messageMaker, OPERATIONS);
}

function readOptions() {
  const text = (value) => ({ type: "string", default: value });
  const { values } = parseArgs({
    options: {
      hosts: text(Object.keys(HOSTS).join()),
      histories: text(defaultHistories()),
      operations: { type: "string" },
      samples: text("1000"),
      alone: { type: "boolean" },
    },
  });
  const among = (list, known) => {
    const unknown = list?.split(",").find((name) => !known.includes(name));
    if (unknown !== undefined) throw new Error(`there is no "${unknown}"; choose from ${known.join(", ")}`);
    return list?.split(",");
  };
  if (!/^[1-9]\d*$/.test(values.samples)) throw new Error("--samples takes a whole number");
  const operations = among(values.operations, ["import", "storage", ...OPERATIONS]);
  return {
    hosts: among(values.hosts, Object.keys(HOSTS)),
    histories: values.histories.split(",").map((word) => historyFor(word, operations)),
    samples: Number(values.samples),
    alone: values.alone,
  };
}

function printDownload() {
  const sizes = globSync(`${built("site")}/*.wasm`).map((file) => {
    const bytes = gzipSync(readFileSync(file), { level: 9 }).length;
    return `${basename(file)} ${(bytes / 1e6).toFixed(2)}`;
  });
  console.log(`WebAssembly, gzipped, in MB: ${sizes.join(", ")}`);
}

process.setMaxListeners(0); // each subject removes its folders at the exit

let options;
try {
  options = readOptions();
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}
console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.versions.node}`);
printDownload();
console.log("Means, in milliseconds unless named. In brackets: a peer's figure divided by chatkeep's.");
for (const host of options.hosts) {
  const subjects = options.alone ? HOSTS[host].slice(0, 1) : HOSTS[host];
  const names = subjects.map(({ name }) => name);
  for (const history of options.histories) {
    console.log(formatHead(host, history, names));
    for await (const row of measure(subjects, history, options.samples)) {
      console.log(formatRow(host, history, names, row));
    }
  }
}
