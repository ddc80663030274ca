import { ChatkeepError, isFull, messageOf, unavailable } from "../wasm/error.ts";

/** A page that has just gone may hold the files for a while after its lock. */
const busyWaitMs = 10_000;
const retryMs = 25;

/** Opens a store's files, and tries again while another page has them. Any other failure gets its code. */
export async function retryWhileBusy<Opened>(store: string, open: () => Promise<Opened>): Promise<Opened> {
  for (const deadline = performance.now() + busyWaitMs; ; ) {
    try {
      return await open();
    } catch (error) {
      if (error instanceof ChatkeepError) throw error;
      if (isFull(error)) throw storageFull();
      const busy = error instanceof DOMException && error.name === "NoModificationAllowedError";
      if (!busy || performance.now() > deadline) {
        const advice = busy
          ? "another page still has them open"
          : "a private window may have no OPFS, where { memory: true } gives a store that ends with the page";
        throw unavailable(`cannot open the files of the store "${store}"; ${advice} (${messageOf(error)})`);
      }
      await new Promise((resolve) => setTimeout(resolve, retryMs));
    }
  }
}

export function storageFull(): ChatkeepError {
  return new ChatkeepError(507, "storage_full", "this site's storage is full; free some disk space");
}
