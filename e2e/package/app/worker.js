import { ChatkeepError } from "chatkeep";
import { handler, owner, storeFor } from "chatkeep/worker";
import { story } from "./story.js";

export { ChatStore } from "chatkeep/worker";

export default {
  async fetch(request, env) {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname.startsWith("/api/")) return handler.fetch(request, env);
    try {
      const store = storeFor(env, searchParams.has("owner") ? owner : searchParams.get("user"));
      if (pathname === "/backup") return new Response(await store.export());
      if (pathname === "/news") return Response.json(await new Promise((heard) => store.subscribe(heard)));
      return new Response(await story(store));
    } catch (error) {
      if (!(error instanceof ChatkeepError)) throw error;
      return new Response(error.code, { status: error.status });
    }
  },
};
