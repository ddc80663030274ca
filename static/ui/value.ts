import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside any view, and redraws the views that use it. */
export class Value<T> {
  #current: T;
  readonly #listeners = new Set<() => void>();

  constructor(initial: T) {
    this.#current = initial;
  }

  get(): T {
    return this.#current;
  }

  set(next: T): void {
    this.#current = next;
    for (const listener of this.#listeners) listener();
  }

  /** Calls `listener` after each change, until the function that it returns is called. */
  watch(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export function useValue<T>(value: Value<T>): T {
  const [, redraw] = useState({});
  useLayoutEffect(() => value.watch(() => redraw({})), [value]);
  return value.get();
}
