import { ChatkeepError, unavailable } from "../wasm/error.ts";
import { Chatkeep } from "./client.ts";
import { Owner } from "./owner.ts";

/** Long enough for a page that is reloading or closing to let go. */
const lockWaitMs = 5000;

/** Opens the store of this name in this browser, and creates it the first time. */
export async function open(name = "default", options: Record<string, never> = {}): Promise<Chatkeep> {
  if (typeof name !== "string" || !/^[\w.-]{1,100}$/.test(name)) {
    const detail = `a store's name is 1 to 100 letters, digits, "_", "." or "-", not ${JSON.stringify(name)}`;
    throw new ChatkeepError(400, "invalid", detail);
  }
  // Ignoring an option could leave in the clear what an app believes to be encrypted.
  const [unknown] = Object.keys(options);
  if (unknown) throw new ChatkeepError(400, "invalid", `open has no option "${unknown}"`);
  if (!globalThis.Worker || !globalThis.navigator?.locks || !navigator.storage?.getDirectory) {
    throw unavailable("open needs a browser with OPFS, on https or localhost; elsewhere, use connect");
  }
  const unlock = await lock(name);
  try {
    const owner = await Owner.start(name);
    return new Chatkeep({
      send: (call, options) => owner.send(call, options),
      close: () => owner.close().finally(unlock),
    });
  } catch (error) {
    unlock();
    throw error;
  }
}

/** Takes the right to have a store's file open, and gives the function that gives it back. */
function lock(name: string): Promise<() => void> {
  return new Promise((resolve, reject) => {
    const hold = () => new Promise<void>((unlock) => resolve(unlock));
    const signal = AbortSignal.timeout(lockWaitMs);
    navigator.locks.request(`chatkeep:${name}`, { signal }, hold).catch((cause) => {
      const detail = signal.aborted
        ? `the store "${name}" is already open, in another tab or in this one; close it there first`
        : "this browser does not let the page keep data";
      reject(unavailable(detail, cause));
    });
  });
}
