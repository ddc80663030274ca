// The thread that has a store open in Node: node-thread.js. The disk and the module never block the app.

import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import { type Bytes, failureStep } from "../../wasm/call.ts";
import type { Notice, Question } from "../protocol.ts";
import { localFile } from "../thread/files.ts";
import { Client, done } from "../thread/server.ts";
import { type Opened, open } from "./opened.ts";
import { type BlobCall, flag, type Order, type Request, raise, type Setup, type Slice } from "./protocol.ts";

const setup: Setup = workerData;
const { slices, flags } = setup;
const app = parentPort as MessagePort;
const clients = new Map<string, Client>();
let opened: Opened | undefined;
let orders = Promise.resolve();

app.on("message", (request: Request) => {
  const { op, id, client } = request;
  if (op === "join" || op === "leave" || op === "close") {
    orders = orders
      .then(() => execute(request))
      .then(done, failureStep)
      .then((step) => notify(client, { ...step, id }));
    return;
  }
  const blob = op === "call" && (request.call as BlobCall).blob;
  if (blob) {
    const file = localFile(blob.size, (start, end) => readSlice({ blob: blob.id, start, end }));
    Object.assign(request.call, { file });
  }
  opened?.server.answer(clients.get(client) as Client, request);
});

function notify(client: string, notice: Notice): void {
  app.postMessage({ client, notice }, "body" in notice ? [notice.body.buffer] : []);
}

async function execute(order: Question<Order>): Promise<void> {
  switch (order.op) {
    case "join":
      if (opened) opened.admit(order.passphrase);
      else opened = await open(setup, order.module, order.passphrase);
      clients.set(order.client, new Client((notice) => notify(order.client, notice)));
      return;
    case "leave":
      return disconnect(order.client);
    case "close":
      try {
        for (const client of clients.keys()) disconnect(client);
        opened?.close();
      } finally {
        opened = undefined;
        raise(flags, flag.closed);
      }
  }
}

function disconnect(id: string): void {
  const client = clients.get(id);
  clients.delete(id);
  if (client) opened?.server.disconnect(id, client);
}

function readSlice(slice: Slice): Bytes {
  Atomics.store(flags, flag.sliceSent, 0);
  slices.postMessage(slice);
  while (Atomics.wait(flags, flag.sliceSent, 0) !== "not-equal");
  const bytes: ArrayBuffer | null = receiveMessageOnPort(slices)?.message;
  if (!bytes) throw new Error("the file cannot be read");
  return new Uint8Array(bytes);
}
