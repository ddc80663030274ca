// The process that ../hosts/node.mjs starts. It says how long loading and opening its store took, and then runs steps.
import { adapt } from "./chatkeep.mjs";
import { remote } from "./remote.mjs";
import { SqlStore } from "./sql.mjs";
import { runSteps } from "./steps.mjs";

const [name, file] = process.argv.slice(2);

async function openChatkeep() {
  const { open } = await import("../../dist/lib/node.js");
  return adapt(await open(file));
}

/** It runs on the app's own thread, with every statement kept prepared. */
async function openSqlite(tuned) {
  const { DatabaseSync } = await import("node:sqlite");
  const db = new DatabaseSync(file, { returnArrays: true });
  db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16384");
  const prepared = new Map();
  function rows(sql, ...values) {
    if (!prepared.has(sql)) prepared.set(sql, db.prepare(sql));
    return prepared.get(sql).all(...values);
  }
  function transact(body) {
    rows("BEGIN");
    body();
    rows("COMMIT");
  }
  const store = new SqlStore({ rows, transact }, tuned);
  return { ...remote((method, args) => store[method](...args)), close: () => db.close() };
}

const start = performance.now();
const store = await (name === "chatkeep" ? openChatkeep() : openSqlite(name === "floor"));
process.send({ result: { ms: performance.now() - start } });
process.on("message", ({ steps, keep }) =>
  runSteps(store, steps, keep).then(
    (result) => process.send({ result }),
    (error) => process.send({ error: error.stack }),
  ),
);
process.on("disconnect", () => store.close());
