// What the Durable Objects share: one front Worker, the way that a peer is called, and the measures.

export const front = {
  fetch(request, env) {
    if (request.url.endsWith("/ready")) return new Response();
    return env.STORE.getByName("bench").fetch(request);
  },
};

/** Answers a request from remote.mjs. */
export async function answer(store, request) {
  const method = request.url.slice(request.url.lastIndexOf("/") + 1);
  const args = method === "import" ? [await request.text()] : await request.json();
  return new Response(await store[method](...args));
}

let stopCounting;

/** Answers /probe/NAME, and gives nothing for any other request. */
export function probe(ctx, request) {
  switch (/\/probe\/(\w+)$/.exec(request.url)?.[1]) {
    case "nothing":
      return Response.json(null);
    case "size":
      return Response.json(ctx.storage.sql.databaseSize);
    case "count":
      stopCounting = countRows(ctx.storage);
      return Response.json(null);
    case "rows":
      return Response.json(stopCounting());
    case "evict":
      ctx.abort("evicted");
  }
}

/** Counts as Cloudflare bills: each cursor's rows written, and one for each change of the alarm. */
function countRows(storage) {
  const cursors = [];
  const watched = [
    [storage.sql, "exec"],
    [storage, "setAlarm"],
    [storage, "deleteAlarm"],
  ];
  for (const [owner, name] of watched) {
    const real = owner[name].bind(owner);
    owner[name] = (...args) => cursors[cursors.push(real(...args)) - 1];
  }
  return () => {
    for (const [owner, name] of watched) delete owner[name];
    return cursors.reduce((sum, cursor) => sum + (cursor.rowsWritten ?? 1), 0);
  };
}
