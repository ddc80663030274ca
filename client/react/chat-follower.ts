import type { Chat, UIMessage } from "@ai-sdk/react";
import { loadChat, type StoredChat } from "../adapters/ai-sdk.ts";
import type { Chatkeep } from "../client.ts";
import { keepItems } from "../live/unchanged.ts";
import type { NewSession } from "../types.ts";

export interface StoredState {
  /** True until the chat's history is in `messages`. */
  loading: boolean;
  /** Why the chat could not be loaded or saved. */
  storeError?: Error;
  /** The ids of the messages that are stored with a note in the place of what did not fit. */
  trimmed: string[];
}

/** How many milliseconds after a failure of the store or the network the work is tried again. */
const retryPause = 3000;

/**
 * Saves one of the AI SDK's chats, and shows in it what other clients write. A new load replaces the
 * chat's messages only when all of them are saved and no reply is on its way, so it never costs any.
 */
export class ChatFollower<M extends UIMessage> {
  state: StoredState = { loading: true, trimmed: [] };
  /** Resolves once the history is in the chat. */
  readonly loaded: Promise<void>;
  readonly #chat: Chat<M>;
  readonly #session: () => Omit<NewSession, "id"> | undefined;
  readonly #listeners = new Set<() => void>();
  #markLoaded = () => {};
  #store?: Chatkeep;
  #stored?: StoredChat<M>;
  /** What was last handed to the store, and whether that succeeded. It is unset after a failure. */
  #saving?: { messages: M[]; status: string; done: Promise<boolean> };
  /** Whether the store may have changed since the last load. */
  #isBehind = false;
  /** Whether the feed has lost track since then. The store may even have been restored from a backup. */
  #hasGap = false;
  /** The last load, adopted or not, which spares the next from reading everything. */
  #lastLoad?: StoredChat<M>;
  #isLoading = false;
  #retry?: ReturnType<typeof setTimeout>;

  constructor(chat: Chat<M>, session: () => Omit<NewSession, "id"> | undefined) {
    this.#chat = chat;
    this.#session = session;
    this.loaded = new Promise((resolve) => {
      this.#markLoaded = resolve;
    });
  }

  subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  /** Follows the store until the function that it returns is called, which ends a reply and saves it. */
  start(store: Chatkeep): () => void {
    this.#store = store;
    this.#hasGap = true;
    const unsubscribe = store.subscribe(({ all, sessions }) => {
      this.#hasGap ||= all;
      if (all || sessions.includes(this.#chat.id)) this.reload();
    });
    this.reload();
    return () => {
      unsubscribe();
      clearTimeout(this.#retry);
      this.#store = undefined;
      void this.#chat.stop();
      this.save("ready");
    };
  }

  reload(): void {
    this.#isBehind = true;
    void this.#catchUp();
  }

  /** Saves the chat as it is now, which may be newer than what React has rendered. */
  save(status: string = this.#chat.status): void {
    const { messages } = this.#chat;
    if (!this.#stored || (this.#saving?.messages === messages && this.#saving.status === status)) return;
    // The history has been loaded, so an empty array is the app's own doing.
    const done: Promise<boolean> = this.#stored.save(messages, { status, confirm_empty_truncate: true }).then(
      ({ trimmed = [] }) => {
        const added = trimmed.filter((id) => !this.state.trimmed.includes(id));
        this.#show(added.length > 0 ? { trimmed: [...this.state.trimmed, ...added] } : {});
        void this.#catchUp();
        return true;
      },
      (error) => {
        if (this.#saving?.done === done) this.#saving = undefined;
        this.#fail(error);
        return false;
      },
    );
    this.#saving = { messages, status, done };
  }

  async #catchUp(): Promise<void> {
    if (this.#isLoading) return;
    this.#isLoading = true;
    try {
      while (this.#isBehind && this.#store && !this.#isReplying()) {
        this.save();
        const saving = this.#saving;
        if (saving && !(await saving.done)) return;
        if (!this.#store) return;
        this.#isBehind = false;
        if (this.#hasGap) [this.#lastLoad, this.#hasGap] = [undefined, false];
        const stored = await loadChat<M>(this.#store, this.#chat.id, this.#session(), this.#lastLoad);
        this.#lastLoad = stored;
        const isUntouched =
          !this.#stored || (this.#saving === saving && this.#chat.messages === saving?.messages);
        if (isUntouched && !this.#isReplying()) this.#adopt(stored);
        else this.#isBehind = true;
      }
    } catch (error) {
      this.#isBehind = true;
      this.#fail(error as Error);
    } finally {
      this.#isLoading = false;
    }
  }

  #isReplying(): boolean {
    return this.#chat.status === "submitted" || this.#chat.status === "streaming";
  }

  #adopt(stored: StoredChat<M>): void {
    // A loaded message keeps its whole load in memory, and a copy does not.
    const copies = stored.messages.map((message) => ({ ...message }));
    const messages = keepItems(this.#chat.messages, copies, ({ id }) => id);
    if (messages !== this.#chat.messages) this.#chat.messages = messages;
    this.#stored = stored;
    this.#saving = { messages: this.#chat.messages, status: this.#chat.status, done: Promise.resolve(true) };
    this.#show({ loading: false });
    this.#markLoaded();
  }

  #fail(storeError: Error & { status?: number }): void {
    this.#show({ storeError });
    const { status = 0 } = storeError;
    const mayPass = status === 429 || status >= 500;
    clearTimeout(this.#retry);
    if (mayPass && this.#store) this.#retry = setTimeout(() => this.reload(), retryPause);
  }

  /** Any news but an error's clears the last error. */
  #show(changes: Partial<StoredState>): void {
    const state = { ...this.state, storeError: undefined, ...changes };
    if ((Object.keys(state) as (keyof StoredState)[]).every((key) => state[key] === this.state[key])) return;
    this.state = state;
    for (const listener of this.#listeners) listener();
  }
}
