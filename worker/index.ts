// The front Worker. It stays JavaScript, within a free plan's CPU time; Go runs only in the object.

import { failureStep, toResponse } from "../wasm/call.ts";
import { ChatkeepError } from "../wasm/error.ts";
import { withinLimit } from "./body.ts";
import type { ChatStore } from "./object.ts";

export { ChatStore } from "./object.ts";

export interface Env {
  STORE: DurableObjectNamespace<ChatStore>;
  CHATKEEP_TOKEN?: string;
}

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    try {
      if (!/^\/api(\/|$)/.test(new URL(request.url).pathname)) {
        throw new ChatkeepError(404, "not_found", "chatkeep's routes are under /api");
      }
      const user = authenticate(request, env);
      return await env.STORE.getByName(user).fetch(await withinLimit(request));
    } catch (error) {
      const response = toResponse(failureStep(error));
      if (response.status === 401) response.headers.set("WWW-Authenticate", "Bearer");
      return response;
    }
  },
} satisfies ExportedHandler<Env>;

/** Gives the name of the object that the request may use. */
function authenticate(request: Request, env: Env): string {
  const secret = env.CHATKEEP_TOKEN?.trim();
  if (!secret) {
    const detail =
      "this Worker has no token, so it refuses every request; run `wrangler secret put CHATKEEP_TOKEN`, " +
      "or for `wrangler dev` put CHATKEEP_TOKEN=... in worker/.dev.vars";
    throw new ChatkeepError(401, "unauthorized", detail);
  }
  const token = /^Bearer +(.+)$/i.exec(request.headers.get("Authorization") ?? "")?.[1];
  if (!token || !sameSecret(token, secret)) {
    const detail = "the token is missing or wrong; send the header Authorization: Bearer TOKEN";
    throw new ChatkeepError(401, "unauthorized", detail);
  }
  return "owner";
}

const encoder = new TextEncoder();

/** Takes the same time wherever the two differ, and whether or not their lengths do. */
function sameSecret(given: string, secret: string): boolean {
  const [a, b] = [encoder.encode(given), encoder.encode(secret)];
  const sameLength = a.length === b.length;
  return crypto.subtle.timingSafeEqual(sameLength ? a : b, b) && sameLength;
}
