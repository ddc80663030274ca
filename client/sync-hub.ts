import type { Bytes } from "../wasm/call.ts";
import { ChatkeepError, invalid, messageOf, unavailable } from "../wasm/error.ts";
import { free } from "./buffers.ts";
import { watchSocket } from "./socket.ts";
import type { SyncOptions } from "./sync-types.ts";
import type { Change } from "./types.ts";

/** How long a hub may stay silent. An upload has a further second for each of `slowestUpload` bytes. */
const silenceLimitMs = 30_000;
const slowestUpload = 10_000;
/** More than the largest batch takes in base64. */
const maxReplyBytes = 64 << 20;

const syncTypes = /^application\/(x-ndjson|octet-stream)/;

/** The failure to get any answer. */
export class NoAnswer extends ChatkeepError {
  constructor(detail: string, cause: unknown) {
    super(503, "unavailable", detail, { cause });
  }
}

/** A refusal, with the pause that the hub asked for. */
export class Refusal extends ChatkeepError {
  readonly retryAfterMs: number;

  constructor({ status, code, message }: ChatkeepError, retryAfterMs: number) {
    super(status, code, message);
    this.retryAfterMs = retryAfterMs;
  }
}

/** The network's side of a sync. It sends each request once. */
export class Hub {
  readonly url: string;
  /** The time, in Unix milliseconds, before which the hub has asked not to be called. */
  retryAt = 0;
  /** What the store needs to know of the keys. */
  readonly encryption: Encryption;
  readonly #options: SyncOptions;

  constructor(options: SyncOptions) {
    this.url = address(options?.url);
    if (typeof options.token !== "function" && !isToken(options.token)) {
      throw invalid("sync needs the hub's token, in printable ASCII: store.sync({ url, token })");
    }
    for (const name of ["consent", "plaintext"] as const) {
      if (typeof (options[name] ?? false) !== "boolean") throw invalid(`"${name}" is true or false`);
    }
    this.encryption = encryptionOf(options);
    this.#options = { ...options };
  }

  /** Whether the token comes from a function. */
  get canRefresh(): boolean {
    return typeof this.#options.token === "function";
  }

  async token(refresh: boolean): Promise<string> {
    const { token } = this.#options;
    let given: unknown;
    try {
      given = typeof token === "string" ? token : await inTime(token(refresh));
    } catch (cause) {
      const detail = `the token function failed: ${messageOf(cause)}`;
      throw globalThis.navigator?.onLine === false ? new NoAnswer(detail, cause) : unavailable(detail, cause);
    }
    if (isToken(given)) return given.trim();
    throw new ChatkeepError(
      401,
      "unauthorized",
      "the token function did not give a token in printable ASCII",
    );
  }

  /** Without a WebSocket, as in Node before 22, there is only the poll. */
  watch(onChange: (change: Change) => void): (() => void) | undefined {
    if (!globalThis.WebSocket) return undefined;
    return watchSocket(`${this.url}/api/changes`, () => this.token(false), onChange);
  }

  async exchange(request: Bytes, token: string, signal: AbortSignal): Promise<Bytes> {
    const { response, body } = await this.#post(request, token, signal);
    if (response.ok && syncTypes.test(response.headers.get("Content-Type") ?? "")) {
      return body;
    }
    if (response.type === "opaqueredirect" || response.headers.has("Location")) {
      throw unavailable(`${this.url} redirects, which a sync does not follow; give the hub's own address`);
    }
    const error = ChatkeepError.fromReply(response.status, new TextDecoder().decode(body));
    // A hub of 0.1.0 does not say which side that is.
    if (error.message.endsWith("upgrade the older side"))
      error.message = "the hub runs chatkeep 0.1.0; upgrade chatkeep on the hub. Nothing is lost meanwhile";
    throw new Refusal(error, retryAfterMs(response.headers.get("Retry-After") ?? ""));
  }

  async #post(
    request: Bytes,
    token: string,
    signal: AbortSignal,
  ): Promise<{ response: Response; body: Bytes }> {
    const { fetch = globalThis.fetch } = this.#options;
    const type = this.encryption.key ? "application/octet-stream" : "application/x-ndjson";
    const controller = new AbortController();
    const abort = () => controller.abort();
    let timer = setTimeout(abort, silenceLimitMs + (1000 * request.length) / slowestUpload);
    signal.addEventListener("abort", abort);
    try {
      signal.throwIfAborted();
      const response = await fetch(`${this.url}/api/sync`, {
        method: "POST",
        headers: { Authorization: `Bearer ${token}`, "Content-Type": type },
        body: request,
        redirect: "manual", // it could carry the transcripts to another host
        signal: controller.signal,
      });
      const pieces: Bytes[] = [];
      const spent = response.body && isByteStream(response.body) ? pieces : [];
      const reader = response.body?.getReader();
      for (let size = 0; size <= maxReplyBytes; ) {
        clearTimeout(timer);
        timer = setTimeout(abort, silenceLimitMs);
        const piece = (await reader?.read())?.value;
        if (!piece) {
          const body = joined(pieces, size);
          free(...spent.map(({ buffer }) => buffer));
          return { response, body };
        }
        pieces.push(piece);
        size += piece.length;
      }
      abort();
    } catch (cause) {
      const hint = globalThis.location && navigator.onLine ? `, and allows ${location.origin}` : "";
      throw new NoAnswer(`no answer from ${this.url}; check that it can be reached${hint}`, cause);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
    throw new ChatkeepError(413, "too_large", `${this.url} sent more than any hub does; check the address`);
  }
}

interface Encryption {
  key?: string;
  move_from?: string;
  plaintext?: boolean;
}

function encryptionOf(options: SyncOptions): Encryption {
  const { key, moveFrom, plaintext } = options;
  if (typeof key === "string" && key.trim() && !plaintext && typeof (moveFrom ?? "") === "string") {
    return { key, move_from: moveFrom };
  }
  // An app that has failed to get its key must not sync in the clear.
  if (key || moveFrom || ("key" in options && !plaintext)) {
    throw invalid('"key" and "moveFrom" are texts from generateKey(), and cannot go with "plaintext"');
  }
  return { plaintext };
}

function address(given: string | URL | undefined): string {
  // A bare "chats.example.com" would be taken for a path on this page's own site.
  const whole = /^(https?:\/)?\//i.test(String(given).trim());
  const base = globalThis.location?.href;
  const url = given && whole && URL.canParse(given, base) ? new URL(given, base) : undefined;
  if (!url?.protocol.startsWith("http") || url.username || url.password || url.search || url.hash) {
    throw invalid("a hub's url is what comes before /api, such as https://chats.example.com");
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** A byte stream's pieces belong to its reader alone. Those of an app's own `fetch` may be in use elsewhere. */
function isByteStream(stream: ReadableStream<Bytes>): boolean {
  try {
    stream.getReader({ mode: "byob" }).releaseLock();
    return true;
  } catch {
    return false;
  }
}

function joined(pieces: Bytes[], size: number): Bytes {
  const whole = new Uint8Array(size);
  let at = 0;
  for (const piece of pieces) {
    whole.set(piece, at);
    at += piece.length;
  }
  return whole;
}

function isToken(token: unknown): token is string {
  return typeof token === "string" && /^[!-~]+$/.test(token.trim());
}

function inTime<Result>(result: Result | Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("it took too long")), silenceLimitMs);
    Promise.resolve(result)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/** Reads seconds or a date: https://www.rfc-editor.org/rfc/rfc9110#field.retry-after. */
function retryAfterMs(header: string): number {
  return /^\d+$/.test(header) ? 1000 * Number(header) : Date.parse(header) - Date.now() || 0;
}
