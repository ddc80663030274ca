import type { Change } from "./types.ts";

type Listener = (change: Change) => void;

/** Shares a transport's one feed of changes among listeners, and keeps it open only while there are any. */
export class Feed {
  readonly #watch: (onChange: Listener) => () => void;
  readonly #subscriptions = new Set<{ listener: Listener }>();
  #stop?: () => void;
  #position?: number;

  constructor(watch: (onChange: Listener) => () => void) {
    this.#watch = watch;
  }

  subscribe(listener: Listener): () => void {
    this.#stop ??= this.#watch((change) => {
      this.#position = change.position;
      for (const subscription of this.#subscriptions) this.#deliver(subscription, change);
    });
    const subscription = { listener };
    this.#subscriptions.add(subscription);
    // A feed begins with `all`, so one who comes later is told the same.
    const position = this.#position;
    if (position !== undefined) this.#deliver(subscription, { position, sessions: [], all: true });
    return () => {
      this.#subscriptions.delete(subscription);
      if (this.#subscriptions.size === 0) this.close();
    };
  }

  close(): void {
    this.#subscriptions.clear();
    this.#stop?.();
    this.#stop = this.#position = undefined;
  }

  /** In a task of its own, so that a listener that throws is reported and disturbs no other. */
  #deliver(subscription: { listener: Listener }, change: Change): void {
    queueMicrotask(() => this.#subscriptions.has(subscription) && subscription.listener(change));
  }
}
