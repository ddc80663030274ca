import { type Call, isJson, type Reply, textOf } from "../wasm/call.ts";

/** The most appends that share a request, and the most characters that each may have. */
const mostAppends = 100;
const mostLength = 16 << 10;

interface Waiting {
  session: string;
  call: Call;
  resolve(reply: Reply | Promise<Reply>): void;
}

/** Gathers the appends that an app makes in one go, so that they cost one request and one flush. */
export class AppendBatch {
  readonly #send: (call: Call) => Promise<Reply>;
  #waiting: Waiting[] = [];

  constructor(send: (call: Call) => Promise<Reply>) {
    this.#send = send;
  }

  static takes({ body }: Call): boolean {
    return typeof body === "string" && body.length <= mostLength;
  }

  /** The call is sent before the app's next task, or sooner by `flush`. */
  add(session: string, call: Call): Promise<Reply> {
    return new Promise((resolve) => {
      const count = this.#waiting.push({ session, call, resolve });
      if (count === 1) queueMicrotask(() => this.flush());
      else if (count === mostAppends) this.flush();
    });
  }

  flush(): void {
    if (this.#waiting.length === 0) return;
    const appends = this.#waiting.splice(0);
    const replies = this.#sendAll(appends);
    for (const [i, { resolve }] of appends.entries()) resolve(replies.then((all) => all[i]));
  }

  async #sendAll(appends: Waiting[]): Promise<Reply[]> {
    if (appends.length === 1) return [await this.#send(appends[0].call)];
    // Each body is an object, which gets one more member.
    const lines = appends.map(
      ({ session, call }) => `${(call.body as string).slice(0, -1)},"session_id":${JSON.stringify(session)}}`,
    );
    const reply = await this.#send({ method: "POST", target: "/api/appends", body: lines.join("\n") });
    const text = await textOf(reply);
    if (reply.status !== 200 || !isJson(reply.contentType))
      return appends.map(() => ({ ...reply, body: text }));
    const results: { status: number; body: unknown }[] = JSON.parse(text).results;
    return results.map(({ status, body }) => ({ ...reply, status, body: JSON.stringify(body) }));
  }
}
