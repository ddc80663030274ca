// Who is measured on each host. The first is chatkeep; the `floor` is the least that the engine can cost.
//
// `can(operation)`, if given, says which jobs a subject takes. `launch()` starts a subject empty, and gives:
//   run(steps, keep)   see stores/steps.mjs
//   restart()          drops all that is in memory, and gives the milliseconds that opening again took
//   size(), peak()     the bytes that are stored, and the most megabytes that its process has had resident
//   stop()
// A browser also has modules(), the most megabytes of WebAssembly memory that its worker has had.
// A Durable Object also has evict(), which is restart() for the object alone, and billed(steps).
import { launch as chromium } from "./hosts/chromium.mjs";
import { COMMANDS, launch as command } from "./hosts/command.mjs";
import { launch as http } from "./hosts/http.mjs";
import { launch as native } from "./hosts/native.mjs";
import { launch as node } from "./hosts/node.mjs";
import { launch as workerd } from "./hosts/workerd.mjs";

export const HOSTS = {
  chromium: [
    { name: "chatkeep", launch: () => chromium("chatkeep-browser") },
    { name: "Dexie", launch: () => chromium("dexie") },
    { name: "SQLite", launch: () => chromium("sqlite", { tuned: false }) },
    { name: "floor", launch: () => chromium("sqlite", { tuned: true }) },
  ],
  // Its peer is the default engine.
  encrypted: [
    {
      name: "chatkeep",
      sealed: true,
      launch: () => chromium("chatkeep-browser", { passphrase: "a benchmark's passphrase" }),
    },
    { name: "plain", launch: () => chromium("chatkeep-browser") },
  ],
  workerd: [
    { name: "chatkeep", launch: () => workerd("chatkeep-object") },
    {
      name: "Agents",
      launch: () => workerd("agents-object"),
      can: (operation) => operation !== "search-cjk",
    },
    { name: "floor", launch: () => workerd("sql-object") },
  ],
  node: [
    { name: "chatkeep", launch: () => node("chatkeep") },
    { name: "SQLite", launch: () => node("sqlite") },
    { name: "floor", launch: () => node("floor") },
  ],
  native: [
    { name: "chatkeep", launch: () => native("chatkeep") },
    { name: "floor", launch: () => native("bare") },
  ],
  http: [{ name: "chatkeep", launch: http }],
  command: [{ name: "chatkeep", launch: command, can: (operation) => COMMANDS.includes(operation) }],
};
