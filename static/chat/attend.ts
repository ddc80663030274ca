// Keeps this tab attached to the chats that it has open, so that maintenance does not take them for abandoned.
import { store } from "../state.ts";

const holds = new Set<{ sessionId: string }>();
/** Leaving an attached chat has it ended, so one that was only read is never attached. */
const inUse = new Set<string>();
const attached = new Set<string>();
let queue = Promise.resolve();

/** The views report whatever makes a call here fail, such as a deleted chat. The next change tries again. */
const ignore = () => {};

/** Keeps a session that is being written to attached, until the function that it returns is called. */
export function attend(sessionId: string): () => void {
  inUse.add(sessionId);
  return show(sessionId);
}

/** The same for a session that is on show, once this tab has written to it, or if it was reaped. */
export function show(sessionId: string): () => void {
  const hold = { sessionId };
  holds.add(hold);
  update();
  return () => {
    holds.delete(hold);
    update();
  };
}

function update(): void {
  queue = queue.then(settle).catch(ignore);
}

async function settle(): Promise<void> {
  for (const { sessionId } of holds) {
    if (inUse.has(sessionId)) continue;
    const session = await store.getSession(sessionId).catch(ignore);
    if (session?.end_reason === "ws_orphan_reap") inUse.add(sessionId);
  }
  const wanted = new Set([...holds].map(({ sessionId }) => sessionId).filter((id) => inUse.has(id)));
  // A client can only detach from all of its sessions, which would mark a growing draft as interrupted.
  if (attached.size > 0 && ![...attached].some((id) => wanted.has(id))) {
    await store.detach();
    attached.clear();
  }
  for (const id of wanted) {
    if (!attached.has(id)) await store.attach(id).then(() => attached.add(id), ignore);
  }
}
