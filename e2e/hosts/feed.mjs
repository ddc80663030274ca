// A listener to the change feed that shares no code with the client library. Node's own WebSocket
// would hide why a handshake failed.
import WebSocket from "ws";
import { until } from "./support.mjs";

/** Resolves once the first message has come, the socket has closed, or the handshake has a `refusal`. */
export async function listen(store, { query = "", token = store.instance.token, origin } = {}) {
  const protocols = ["chatkeep", `bearer.${Buffer.from(token).toString("base64url")}`];
  // After the closing frames, workerd leaves the connection open until the object hibernates.
  const options = { origin, closeTimeout: 200 };
  const socket = new WebSocket(`${store.instance.url}/api/changes${query}`, protocols, options);
  const feed = {
    socket,
    messages: [],
    hears: (id) => until(`the feed names ${id}`, () => feed.messages.some((m) => m.sessions.includes(id))),
    async closed() {
      await until("the feed has closed", () => feed.code);
      return feed.code;
    },
    close() {
      socket.close(1000);
      return feed.closed();
    },
  };
  const { promise: settled, resolve } = Promise.withResolvers();
  socket.on("message", (data) => resolve(feed.messages.push(JSON.parse(data))));
  socket.on("close", (code) => resolve(Object.assign(feed, { code })));
  socket.on("unexpected-response", (_request, response) => {
    feed.refusal = response.statusCode;
    socket.terminate();
  });
  socket.on("error", () => {}); // a close follows
  await settled;
  return feed;
}
