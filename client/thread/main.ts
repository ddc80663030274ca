// The dedicated worker: chatkeep-worker.js. It has one store open, and does what the page asks.

import { type Call, failureStep, type Step } from "../../wasm/call.ts";
import type { LocalCall, LocalFile } from "../../wasm/instance.ts";
import { LocalStore, Runtime } from "../../wasm/store.ts";
import type { Answer, Order, Question } from "../protocol.ts";
import { type Mounted, mount } from "./opfs.ts";

const maxModuleBytes = 256 << 20;
const longestTimerMs = 2 ** 31 - 1;
const readAheadBytes = 1 << 20;

let mounted: Mounted;
let store: LocalStore;

addEventListener("message", async ({ data: question }: MessageEvent<Question>) => {
  let step: Step | undefined;
  try {
    if (question.op === "mount") mounted = await mount(question.name, question.sqlite);
    else step = obey(question);
  } catch (error) {
    step = failureStep(error);
  }
  step ??= { status: 200, contentType: "", body: new Uint8Array(), more: false };
  const answer: Answer = { ...step, id: question.id };
  postMessage(answer, [step.body.buffer]);
  if (store) schedule(question.op === "close" ? 0 : store.due);
});

function obey(order: Order): Step | undefined {
  switch (order.op) {
    case "call":
      return store.call(order.job, readable(order.call));
    case "next":
      return store.next(order.job);
    case "abandon":
      store.abandon(order.job);
      return;
    case "open":
      store = new LocalStore(new Runtime(order.module, maxModuleBytes), mounted.connect);
      store.open();
      store.tend();
      return;
    case "close":
      store.close();
      mounted.unmount();
      return;
  }
}

let scheduled = 0;
let timer: number | undefined;

function schedule(due: number): void {
  if (due === scheduled) return;
  scheduled = due;
  clearTimeout(timer);
  if (due === 0) return;
  const tend = () => {
    scheduled = 0;
    store.tend();
    schedule(store.due);
  };
  timer = setTimeout(tend, Math.min(due - Date.now(), longestTimerMs));
}

function readable({ body, ...call }: Call): LocalCall {
  if (!(body instanceof Blob)) return { ...call, body };
  if (call.target.split("?")[0] === "/api/import") return { ...call, file: localFile(body) };
  return { ...call, body: read(body) };
}

/** Reads ahead, because each read of a Blob is a round trip to another process. */
function localFile(blob: Blob): LocalFile {
  let start = 0;
  let window = new Uint8Array(0);
  return {
    size: blob.size,
    read(into, offset) {
      if (offset < start || offset + into.length > start + window.length) {
        window = read(blob.slice(offset, offset + Math.max(into.length, readAheadBytes)));
        start = offset;
      }
      into.set(new Uint8Array(window.buffer, offset - start, into.length));
    },
  };
}

function read(blob: Blob): Uint8Array<ArrayBuffer> {
  return new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob));
}
