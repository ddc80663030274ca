// What every store is asked to do, where an app would run. A store has these methods:
//   import(file)                   stores Hermes JSONL, and gives how many messages it had
//   append(session, message)
//   stream(session, id, pieces)    makes each piece of a reply durable, and then the whole a message
//   load(session, limit)           the newest messages, oldest first
//   list(limit, cursor)            { sessions, next_cursor }, by last activity
//   search(query, limit)           the best hits, each with message_id and snippet; it sees every write
//   rewind(session, id)            hides a message and all after it, and keeps them
//   sweep()                        counts the empty sessions, puts them away, and gives how many
//   export()                       reads everything out, and gives its length
// chatkeep also has recall(question) and context(session), which give how many messages they found,
// and tag(session, tag), which gives the session's tags.

const together = (store, appends) => Promise.all(appends.map((args) => store.append(...args)));

/** Times each `[method, ...args]` in turn. It gives `{ ms }` for each, and with `keep` the `result` too. */
export async function runSteps(store, steps, keep) {
  const samples = [];
  for (const [method, ...args] of steps) {
    const start = performance.now();
    const result = await (method === "together" ? together(store, ...args) : store[method](...args));
    samples.push({ ms: performance.now() - start, result: keep ? result : undefined });
  }
  return samples;
}
