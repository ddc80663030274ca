// Wraps the real Worker for the tests. /stores/NAME/api/... reaches it with a Durable Object of
// that name, and /stores/NAME/test/... gives the controls that the shipped Worker must not have.
import worker, { ChatStore as RealStore } from "../../worker/index.ts";

const realNow = Date.now;
let offset = 0;
Date.now = () => realNow() + Math.round(1000 * offset);

const alarmsRun = new Map();

export class ChatStore extends RealStore {
  async alarm(info) {
    await super.alarm(info);
    const id = String(this.ctx.id);
    alarmsRun.set(id, (alarmsRun.get(id) ?? 0) + 1);
  }

  abort() {
    this.ctx.abort("restarted by a test");
  }
}

export default {
  async fetch(request, env, ctx) {
    const url = new URL(request.url);
    const [, name, path] = /^\/stores\/(\w+)(.*)/.exec(url.pathname);
    const object = () => env.STORE.getByName(name);
    switch (path) {
      case "/test/clock":
        offset = Number(url.searchParams.get("seconds"));
        return Response.json(offset);
      case "/test/abort":
        return Response.json(await object().abort().catch(String));
      case "/test/alarms":
        return Response.json(alarmsRun.get(String(object().id)) ?? 0);
      default:
        url.pathname = path;
        return worker.fetch(new Request(url, request), { ...env, STORE: { getByName: object } }, ctx);
    }
  },
};
