import { ChatStore } from "../../worker/object.ts";
import { front, probe } from "./object.mjs";

export default front;

export class Store extends ChatStore {
  fetch(request) {
    return probe(this.ctx, request) ?? super.fetch(request);
  }
}
