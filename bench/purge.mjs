// Usage: node bench/purge.mjs [--hosts native,chromium,workerd,node] [--chats 500] [--trash 10000]
// Times erasures on each host, and prints a table. Each ends when its text has left the file.
// --trash is how many chats of two messages are in the large trash, and may be a list such as 10000,100000.
import { parseArgs } from "node:util";
import { chosenHosts } from "../e2e/hosts/index.mjs";
import { messageMaker } from "./history.mjs";

const { values } = parseArgs({
  options: {
    hosts: { type: "string", default: "native,chromium,workerd,node" },
    chats: { type: "string", default: "500" },
    trash: { type: "string", default: "10000" },
  },
});
const [TURNS, LONG_TURNS, TRASHED_TURNS] = [40, 1100, 2];
const FILE_BYTES = 4 << 20;
const message = messageMaker(1);

/** Imports chats as Hermes JSONL, and gives the milliseconds until they could be searched. */
async function importChats(store, prefix, chats, turns) {
  let [lines, bytes, total] = [[], 0, 0];
  for (let n = 0; n < chats; n++) {
    const started_at = 1750000000 + n * turns;
    const messages = Array.from({ length: turns }, (_, i) => ({
      id: i + 1,
      timestamp: started_at + i,
      ...message(i),
    }));
    lines.push(JSON.stringify({ id: prefix + n, title: `Chat ${n}`, source: "cli", started_at, messages }));
    bytes += lines.at(-1).length;
    if (bytes < FILE_BYTES && n < chats - 1) continue;
    total += await store.run(async (store, file) => {
      const start = performance.now();
      await store.import(file);
      await store.search("the");
      return performance.now() - start;
    }, lines.join("\n"));
    [lines, bytes] = [[], 0];
  }
  return total;
}

// The functions below run where an app would, so they use no outer variable.

async function meanPurge(store, ids) {
  await store.deleteSessions(ids);
  const start = performance.now();
  for (const id of ids) await store.purgeSession(id);
  return (performance.now() - start) / ids.length;
}

async function meanRedaction(store, ids) {
  let total = 0;
  for (const id of ids) {
    const { messages } = await store.listMessages(id);
    const start = performance.now();
    await store.redactMessage(id, messages[1].id, { confirm: true });
    total += performance.now() - start;
  }
  return total / ids.length;
}

async function meanCreation(store, prefix) {
  const [calls, start] = [100, performance.now()];
  for (let n = 0; n < calls; n++) await store.createSession({ id: prefix + n, title: `New chat ${n}` });
  return (performance.now() - start) / calls;
}

async function trashAll(store, [prefix, chats]) {
  for (let from = 0; from < chats; from += 2000) {
    const length = Math.min(2000, chats - from);
    await store.deleteSessions(Array.from({ length }, (_, n) => prefix + (from + n)));
  }
}

/** Empties the trash while another caller appends every 20 ms. */
async function emptyBesideAppends(store, id) {
  await store.createSession({ id });
  const waits = [];
  let elapsed;
  const start = performance.now();
  const emptied = store.emptyTrash().finally(() => {
    elapsed = performance.now() - start;
  });
  while (elapsed === undefined) {
    const sent = performance.now();
    await store.append(id, [{ role: "user", content: "Are you still there?" }]);
    waits.push(performance.now() - sent);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  waits.sort((a, b) => a - b);
  const { purged } = await emptied;
  return { elapsed, purged, usual: waits[Math.floor(waits.length * 0.95)], longest: waits.at(-1) };
}

async function measure(store, note) {
  const chats = Number(values.chats);
  const spread = (offset) =>
    Array.from({ length: 10 }, (_, n) => `chat-${Math.floor((n * chats) / 10) + offset}`);
  await importChats(store, "chat-", chats, TURNS);
  await importChats(store, "long-", 1, LONG_TURNS);
  note(`Purge a chat of ${TURNS} messages`, await store.run(meanPurge, spread(0)));
  note("Redact a message", await store.run(meanRedaction, spread(1)));
  note(`Purge a chat of ${LONG_TURNS} messages`, await store.run(meanPurge, ["long-0"]));
  note("Create a chat, with an empty trash", await store.run(meanCreation, "new-"));
  for (const size of values.trash.split(",").map(Number).filter(Boolean)) {
    const imported = await importChats(store, `${size}-`, size, TRASHED_TURNS);
    await store.run(trashAll, [`${size}-`, size]);
    note(`Create a chat, with ${size} in the trash`, await store.run(meanCreation, `new-${size}-`));
    const { elapsed, purged, usual, longest } = await store.run(emptyBesideAppends, `busy-${size}`);
    if (purged !== size) throw new Error(`${purged} of ${size} chats were purged`);
    note(`Import ${size} chats`, imported);
    note(`Empty a trash of ${size}`, elapsed);
    note(`An append meanwhile (${size}), 95th percentile`, usual);
    note(`An append meanwhile (${size}), longest`, longest);
  }
}

const hosts = chosenHosts(values.hosts);
const rows = new Map();
for (const { launch } of hosts) {
  const host = await launch({ plain: true, preciseTimers: true });
  try {
    const store = await host.open();
    await measure(store, (row, ms) => rows.set(row, [...(rows.get(row) ?? []), ms.toFixed(ms < 10 ? 1 : 0)]));
    await store.close();
  } finally {
    await host.stop();
  }
}
console.log(
  `| Milliseconds | ${hosts.map((host) => host.name).join(" | ")} |\n|---|${"--:|".repeat(hosts.length)}`,
);
for (const [row, cells] of rows) console.log(`| ${row} | ${cells.join(" | ")} |`);
