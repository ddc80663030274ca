import { failureStep } from "../../wasm/call.ts";
import { unavailable } from "../../wasm/error.ts";
import type { LocalStore, Runtime } from "../../wasm/store.ts";
import { requireGeneration } from "../folders.ts";
import {
  type Alert,
  type Ask,
  type Formats,
  type Names,
  type Order,
  type Prepare,
  type Question,
  release,
} from "../protocol.ts";
import { dropHandles, handlesAreLost, watchHandles } from "./access.ts";
import { Client, done, Server } from "./server.ts";
import { serveTabs } from "./tabs.ts";

export type Given<Op> = Extract<Order, { op: Op }>;

/** What differs between the two workers. */
export interface Backend {
  mount(order: Given<"mount">): Promise<{ store(module: WebAssembly.Module): LocalStore; unmount(): void }>;
  /** Starts the module that the next `store` will be given, while the files open. */
  prepare?(module: WebAssembly.Module): void;
  /** Gives the module that has every format, to a worker whose first one lacks some. */
  formats?(): Promise<Runtime>;
  run?(fileTask: Given<"errand">): Promise<unknown>;
}

/** Makes this thread a store's worker. It waits until its page owns the store, then has it open. */
export function work(backend: Backend): void {
  const page = new Client((notice) => postMessage(notice, "body" in notice ? [notice.body.buffer] : []));
  let names: Names | undefined;
  let mounted: Awaited<ReturnType<Backend["mount"]>> | undefined;
  let server: Server | undefined;
  let checking = false;
  let stopServingTabs: (() => void) | undefined;

  addEventListener(
    "message",
    ({ data: question }: MessageEvent<Question<Ask | Order> | Formats | Prepare>) => {
      if (question.op === "formats") return; // formats.ts is waiting for it
      if (question.op === "prepare") return backend.prepare?.(question.module);
      const { op, id } = question;
      if (op === "mount" || op === "open" || op === "close" || op === "errand") {
        void execute(question)
          .then((result) => ({ ...done(), result }), failureStep)
          .then((step) => page.notify({ ...step, id }));
      } else {
        server?.answer(page, question);
      }
    },
  );

  async function execute(order: Question<Order>): Promise<unknown> {
    if ("release" in order && order.release !== release) {
      throw unavailable(`this page has chatkeep ${order.release}, and the site ${release}; reload the page`);
    }
    switch (order.op) {
      case "errand":
        return backend.run?.(order);
      case "mount": {
        names = order.names;
        mounted = await backend.mount(order);
        return names && requireGeneration(names.store, order.credentials?.generation); // whoever had the files until now may have replaced them
      }
      case "open":
        if (!mounted) throw new Error("the store has not been mounted");
        watchHandles(checkHandles);
        server = new Server(mounted.store(order.module), backend.formats);
        stopServingTabs = names && serveTabs(server, names, order.term, order.client);
        return;
      case "close":
        if (names && (await handlesAreLost())) return abandonStore();
        stopServingTabs?.();
        server?.disconnect(order.client, page);
        server?.close();
        mounted?.unmount();
    }
  }

  /** Follows any failure of a file. No call is told of it until it is known not to come from a lost handle. */
  async function checkHandles(): Promise<void> {
    server?.pause();
    if (checking) return;
    checking = true;
    const lost = await handlesAreLost();
    checking = false;
    if (!lost) return server?.resume();
    abandonStore();
    postMessage({ alert: "lost_files" } satisfies Alert);
  }

  /** Leaves the store as a crash would. SQLite is not asked to close it, since it cannot reach its files. */
  function abandonStore(): void {
    watchHandles(undefined);
    stopServingTabs?.();
    server?.stop();
    dropHandles();
    mounted = server = stopServingTabs = undefined;
    page.jobs.clear();
  }
}
