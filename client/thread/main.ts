// The dedicated worker: chatkeep-worker.js. It waits until its page owns a store, then has it open.

import { failureStep } from "../../wasm/call.ts";
import { unavailable } from "../../wasm/error.ts";
import { LocalStore, Runtime } from "../../wasm/store.ts";
import { type Ask, type Names, type Order, type Question, release } from "../protocol.ts";
import { mountInMemory } from "./memory.ts";
import { type Mounted, mount } from "./opfs.ts";
import { Client, done, Server } from "./server.ts";
import { serveTabs } from "./tabs.ts";

const maxModuleBytes = 256 << 20;

const page = new Client((notice) => postMessage(notice, "body" in notice ? [notice.body.buffer] : []));
let names: Names | undefined;
let mounted: Mounted;
let server: Server;
let stopServingTabs: (() => void) | undefined;

addEventListener("message", ({ data: question }: MessageEvent<Question<Ask | Order>>) => {
  if (question.op === "mount" || question.op === "open" || question.op === "close") {
    void obey(question)
      .then(done, failureStep)
      .then((step) => page.notify({ ...step, id: question.id }));
  } else {
    server.answer(page, question);
  }
});

async function obey(order: Question<Order>): Promise<void> {
  switch (order.op) {
    case "mount":
      if (order.release !== release) {
        throw unavailable(
          `this page has chatkeep ${order.release}, and the site ${release}; reload the page`,
        );
      }
      names = order.names;
      mounted = await (names ? mount(names.store, order.sqlite) : mountInMemory(order.sqlite));
      return;
    case "open":
      server = new Server(new LocalStore(new Runtime(order.module, maxModuleBytes), mounted.connect));
      stopServingTabs = names && serveTabs(server, names, order.term, order.client);
      return;
    case "close":
      stopServingTabs?.();
      server.dismiss(order.client, page);
      server.close();
      mounted.unmount();
  }
}
