// Keeps this tab attached to the chats that it has open, so that maintenance does not take them for abandoned.
import { store } from "../state.ts";

const holds = new Set<{ sessionId: string }>();
const attached = new Set<string>();
let queue = Promise.resolve();

/** The views report whatever makes a call here fail, such as a deleted chat. The next change tries again. */
const ignore = () => {};

/** Keeps a session attached until the function that it returns is called. */
export function attend(sessionId: string): () => void {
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
  const wanted = new Set([...holds].map(({ sessionId }) => sessionId));
  // A client can only detach from all of its sessions, which would mark a growing draft as interrupted.
  if (attached.size > 0 && ![...attached].some((id) => wanted.has(id))) {
    await store.detach();
    attached.clear();
  }
  for (const id of wanted) {
    if (!attached.has(id)) await store.attach(id).then(() => attached.add(id), ignore);
  }
}
