// Wraps the real Worker, to see what no route shows. GET /api/probe reports on the caller's object and
// on the isolate; POST /api/probe/trap makes the module trap in the middle of its next write.
import worker, { ChatStore as RealStore } from "../../worker/index.ts";

export default worker;

const isolate = { instances: 0, moduleBytes: 0, peakModuleBytes: 0, timers: 0 };
let memory;
let trapAfterStatements = 0;

WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, [module, imports]) {
    const start = (...args) => {
      imports.chatkeep.start(...args);
      if (trapAfterStatements > 0 && --trapAfterStatements === 0) throw new WebAssembly.RuntimeError("trap");
    };
    const instance = new Instance(module, { ...imports, chatkeep: { ...imports.chatkeep, start } });
    measure();
    isolate.instances++;
    memory = instance.exports.memory;
    return instance;
  },
});

function measure() {
  isolate.moduleBytes = memory?.buffer.byteLength ?? 0;
  isolate.peakModuleBytes = Math.max(isolate.peakModuleBytes, isolate.moduleBytes);
}

const timers = new Set();
const { setTimeout: set, clearTimeout: clear } = globalThis;
globalThis.setTimeout = (run, ms, ...args) => {
  const timer = set(() => timers.delete(timer) && run(...args), ms);
  timers.add(timer);
  return timer;
};
globalThis.clearTimeout = (timer) => timers.delete(timer) && clear(timer);

export class ChatStore extends RealStore {
  #born = crypto.randomUUID();
  #meter;

  constructor(ctx, env) {
    const meter = billedRows(ctx.storage);
    super(ctx, env);
    this.#meter = meter;
  }

  async fetch(request) {
    const { pathname } = new URL(request.url);
    if (pathname === "/api/probe/trap") {
      const { sql } = this.ctx.storage;
      const { exec } = sql;
      sql.exec = (text, ...values) => {
        if (/INSERT INTO messages/.test(text)) [sql.exec, trapAfterStatements] = [exec, 1];
        return exec(text, ...values);
      };
    } else if (pathname !== "/api/probe") {
      return super.fetch(request);
    }
    measure();
    const alarm = await this.ctx.storage.getAlarm();
    const { databaseSize } = this.ctx.storage.sql;
    return Response.json({
      ...isolate,
      ...this.#meter(),
      timers: timers.size,
      born: this.#born,
      alarm,
      databaseSize,
    });
  }
}

/** Counts as Cloudflare bills: each cursor's rows, and one for each change of the alarm. */
function billedRows(storage) {
  const total = { rowsWritten: 0, rowsRead: 0 };
  let cursor;
  const settle = () => {
    total.rowsWritten += cursor?.rowsWritten ?? 0;
    total.rowsRead += cursor?.rowsRead ?? 0;
    cursor = undefined;
    return total;
  };
  const exec = storage.sql.exec.bind(storage.sql);
  storage.sql.exec = (...args) => {
    settle();
    cursor = exec(...args);
    return cursor;
  };
  for (const name of ["setAlarm", "deleteAlarm"]) {
    const change = storage[name].bind(storage);
    storage[name] = (...args) => {
      total.rowsWritten++;
      return change(...args);
    };
  }
  return settle;
}
