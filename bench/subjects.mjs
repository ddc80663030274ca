// A subject is one store on one host. `launch()` starts it empty, and gives:
//   fill(sessions)            stores a batch from history.mjs
//   time(operation, inputs)   runs an operation once for each input, and gives [{ ms, answer }]
//   stop()
// A peer store joins by exporting subjects of this shape, with its own version of each operation.
import { chosenHosts } from "../e2e/hosts/index.mjs";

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

async function chatkeep(launch) {
  const host = await launch({ plain: true, preciseTimers: true });
  const instance = await host.open();
  const hermes = (session) =>
    JSON.stringify({ ...session, source: "cli", ended_at: session.messages.at(-1).timestamp });
  return {
    async fill(sessions) {
      const { skipped } = await instance.run(
        (store, file) => store.import(file),
        sessions.map(hermes).join("\n"),
      );
      if (skipped.length > 0) throw new Error(`the import skipped a session: ${skipped[0].reason}`);
    },
    time: (name, inputs) => instance.run(timed(operations[name]), inputs),
    async stop() {
      await instance.close();
      await host.stop();
    },
  };
}

export function chosenSubjects(hosts) {
  return chosenHosts(hosts).map(({ name, launch }) => ({ name, launch: () => chatkeep(launch) }));
}
