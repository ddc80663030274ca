// The messages between a page and the dedicated worker that has the database open, which may be
// another tab's. The page asks for each step of a long reply, so a slow reader holds the work back
// and other calls get through between steps.
//
// Tabs of different releases share a store, so the names and the messages that cross between tabs
// may be added to but never changed.

import manifest from "../package.json" with { type: "json" };
import type { Bytes, Call, Step } from "../wasm/call.ts";
import type { Change } from "./types.ts";

export const release: string = manifest.version;

/** What any tab may ask. A long reply's `job` is the id of the question that began it. */
export type Ask =
  | { op: "call"; call: Call }
  | { op: "next"; job: number }
  | { op: "abandon"; job: number }
  | { op: "listen"; on: boolean };

/** What opens an encrypted store. It goes from a page to its own workers, and nowhere else. */
export interface Credentials {
  /** Which files the key is for. See folders.ts. */
  generation: string;
  key: Bytes;
  channel: string;
}

/** Work on a store's files as a whole. */
export type FileTask = { store: string } & (
  | { task: "unlock" | "get"; passphrase: string }
  | { task: "put"; passphrase: string; file: Blob }
  | { task: "set"; passphrase: string; current?: string }
  | { task: "salvage" | "set_aside"; passphrase?: string }
);

/**
 * What only the worker's own page may ask. Without `names` the store is in memory, and not shared.
 * `sqlite` is the module that has SQLite in it.
 */
export type Order =
  | { op: "mount"; release: string; names?: Names; sqlite: WebAssembly.Module; credentials?: Credentials }
  // "errand" is the name in release 0.1.0. A worker must know it, to tell a page of that release to reload.
  | ({ op: "errand"; release: string; sqlite: WebAssembly.Module } & FileTask)
  | { op: "open"; module: WebAssembly.Module; term: string }
  | { op: "close" };

/**
 * What a worker tells its own page unasked. After `lost_files` it answers nothing more that it had been asked,
 * and can be told to mount the store again.
 */
export type Alert = { alert: "needs_formats" | "lost_files" };

/** The page's reply to `needs_formats`: chatkeep-formats.wasm, or why it could not be loaded. */
export type Formats = { op: "formats"; module?: WebAssembly.Module; failure?: string };

/** Follows `mount` as soon as the module for `open` is compiled, and gets no answer. */
export type Prepare = { op: "prepare"; module: WebAssembly.Module };

export type Question<Kind = Ask> = Kind & { client: string; id: number };

/** Every question is answered with a step; one that failed, with its error as a reply. */
export type Answer = Step & { id: number; result?: unknown };

/** What the worker sends to one client. */
export type Notice = Answer | { change: Change };

/** A tab asks who owns the store, and the owner says so then and when its term begins. */
export type Announcement = { op: "who" } | { op: "owner"; term: string; release: string };

/**
 * Where the tabs of a store meet. A page can list its origin's locks but not its channels, so a
 * `channel` that is derived from a secret admits only the tabs that know it.
 */
export interface Names {
  store: string;
  channel: string;
}

export const locks = {
  /** The right to have the file open. */
  owner: ({ store }: Names) => `chatkeep:${store}`,
  /** Held for one period of ownership, so that other tabs learn of its end, however it comes. */
  term: ({ store }: Names, term: string) => `chatkeep:${store}:term:${term}`,
  /** Held while a client is there, so that the owner learns when it goes. */
  client: ({ store }: Names, client: string) => `chatkeep:${store}:client:${client}`,
  /** The right to make, replace or copy a store's files. Unlike the owner's, it is never stolen. */
  files: ({ store }: Names) => `chatkeep:${store}:files`,
  /** The right to run the store's sync. */
  sync: ({ store }: Names) => `chatkeep:${store}:sync`,
};

/** Questions and notices each have a channel with one listener, so no other tab gets a copy. */
export const channels = {
  announcements: ({ channel }: Names) => new BroadcastChannel(`chatkeep:${channel}`),
  questions: ({ channel }: Names, term: string) => new BroadcastChannel(`chatkeep:${channel}:term:${term}`),
  notices: ({ channel }: Names, client: string) =>
    new BroadcastChannel(`chatkeep:${channel}:client:${client}`),
  sync: ({ channel }: Names) => new BroadcastChannel(`chatkeep:${channel}:sync`),
};

/** Tells the ids of tabs from those that an app gives its own clients. */
export const tabPrefix = "chatkeep-tab-";
