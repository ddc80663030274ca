// A subject is one store on one host. `launch()` starts it empty, and gives:
//   fill(sessions)            imports a batch from history.mjs, and gives the milliseconds until it can be searched
//   drain()                   reads an export of everything, and gives { ms, bytes }
//   time(operation, inputs)   runs an operation once for each input, and gives [{ ms, answer }]
//   stop()
// A peer store joins by exporting subjects of this shape, with its own version of each operation.
import { chosenHosts } from "../e2e/hosts/index.mjs";
import { asHermes } from "./history.mjs";

// These run where an app would, which may be a page, so they use no outer variable. Each does its
// untimed preparation and returns the call to time.
const operations = {
  append:
    (store, { session, message }) =>
    async () =>
      (await store.append(session, [message])).ids.length,
  load:
    (store, { session, limit }) =>
    async () =>
      (await store.listMessages(session, { limit })).messages.length,
  list:
    (store, { limit }) =>
    async () =>
      (await store.listSessions({ limit })).sessions.length,
  search:
    (store, { q, limit }) =>
    async () =>
      (await store.search(q, { limit })).results.length,
  sweep: async (store, { count }) => {
    const empty = () =>
      JSON.stringify({ id: crypto.randomUUID(), source: "cli", started_at: 1, ended_at: 2, messages: [] });
    await store.import(Array.from({ length: count }, empty).join("\n"));
    return async () => (await store.deleteEmpty({ token: (await store.previewEmpty()).token })).deleted;
  },
};

/** Makes one self-contained function that times `operation`, so that it can be sent to a page. */
function timed(operation) {
  const loop = async (operation, store, inputs) => {
    const samples = [];
    for (const input of inputs) {
      const call = await operation(store, input);
      const start = performance.now();
      const answer = await call();
      samples.push({ ms: performance.now() - start, answer });
    }
    return samples;
  };
  return new Function("store", "inputs", `return (${loop})(${operation}, store, inputs)`);
}

async function timeImport(store, file) {
  const start = performance.now();
  const { skipped } = await store.import(file);
  if (skipped.length > 0) throw new Error(`the import skipped a session: ${skipped[0].reason}`);
  await store.search("absent"); // pays for any indexing that was left for later
  return performance.now() - start;
}

async function timeExport(store) {
  const start = performance.now();
  let bytes = 0;
  for await (const piece of await store.export()) bytes += piece.length;
  return { ms: performance.now() - start, bytes };
}

async function chatkeep(launch) {
  const host = await launch({ plain: true, preciseTimers: true });
  const instance = await host.open();
  return {
    fill: (sessions) => instance.run(timeImport, sessions.map((s) => JSON.stringify(asHermes(s))).join("\n")),
    drain: () => instance.run(timeExport),
    time: (name, inputs) => instance.run(timed(operations[name]), inputs),
    async stop() {
      await instance.close();
      await host.stop();
    },
  };
}

export function chosenSubjects(hosts) {
  return chosenHosts(hosts)
    .filter(({ core }) => !core)
    .map(({ name, launch }) => ({ name, launch: () => chatkeep(launch) }));
}
