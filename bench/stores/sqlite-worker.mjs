// sql.mjs on the official SQLite, in OPFS through its fastest VFS.
import init from "@sqlite.org/sqlite-wasm";
import { gatheringWrites } from "../../client/thread/gather.ts";
import { SqlStore } from "./sql.mjs";

/** What the package's documentation advises for speed, with every commit still flushed. */
const SETTINGS = `
  PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
  PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384`;
const [INTEGER, FLOAT, NULL, ROW, DONE] = [1, 2, 5, 100, 101];

let store;
let close;

addEventListener("message", async ({ data: [method, args] }) => {
  try {
    if (method === "open") postMessage(await open(...args));
    else if (method === "close") postMessage(close());
    else if (method === "import") postMessage(store.import(await args[0].text()));
    else postMessage(store[method](...args));
  } catch (error) {
    postMessage(new Error(error.message));
  }
});

async function open(tuned, module) {
  globalThis.sqlite3ApiConfig = {
    disable: { vfs: { kvvfs: true, opfs: true, "opfs-vfs": true, "opfs-wl": true } },
  };
  const sqlite = await init({
    instantiateWasm: (imports, ready) => ready(new WebAssembly.Instance(module, imports)),
  });
  const install = () => sqlite.installOpfsSAHPoolVfs({ initialCapacity: 3 });
  const pool = await (tuned ? gatheringWrites(install) : install());
  const db = new pool.OpfsSAHPoolDb("/bench.db");
  db.exec(SETTINGS);
  const prepared = new Map();
  const run = tuned ? runDirectly(sqlite) : runAsDocumented;
  function rows(sql, ...values) {
    if (!prepared.has(sql)) prepared.set(sql, db.prepare(sql));
    return run(prepared.get(sql), values);
  }
  function transact(body) {
    rows("BEGIN");
    body();
    rows("COMMIT");
  }
  store = new SqlStore({ rows, transact }, tuned);
  close = () => {
    db.close();
    pool.pauseVfs();
  };
}

function runAsDocumented(statement, values) {
  const rows = [];
  if (values.length > 0) statement.bind(values);
  while (statement.step()) rows.push(statement.get([]));
  statement.reset();
  return rows;
}

/** Calls the module's exports, without the package's checks and conversions. */
function runDirectly({ wasm }) {
  const c = wasm.exports;
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
  const scratchBytes = 1 << 20;
  const scratch = c.sqlite3_malloc(scratchBytes);
  function column(statement, i) {
    const type = c.sqlite3_column_type(statement, i);
    if (type === INTEGER || type === FLOAT) return c.sqlite3_column_double(statement, i);
    if (type === NULL) return null;
    const start = c.sqlite3_column_blob(statement, i);
    return decoder.decode(wasm.heap8u().subarray(start, start + c.sqlite3_column_bytes(statement, i)));
  }
  return ({ pointer: statement }, values) => {
    let address = scratch;
    for (const [i, value] of values.entries()) {
      if (value === null) c.sqlite3_bind_null(statement, i + 1);
      else if (typeof value === "number") c.sqlite3_bind_double(statement, i + 1, value);
      else {
        const { written } = encoder.encodeInto(
          value,
          wasm.heap8u().subarray(address, scratch + scratchBytes),
        );
        c.sqlite3_bind_text(statement, i + 1, address, written, 0);
        address += written;
      }
    }
    const rows = [];
    let code = c.sqlite3_step(statement);
    for (; code === ROW; code = c.sqlite3_step(statement)) {
      const row = [];
      for (let i = 0, count = c.sqlite3_data_count(statement); i < count; i++) row.push(column(statement, i));
      rows.push(row);
    }
    c.sqlite3_reset(statement);
    if (code !== DONE) throw new Error(`SQLite's error ${code}`);
    return rows;
  };
}
