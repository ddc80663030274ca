import { DurableObject } from "cloudflare:workers";
import { answer, front, probe } from "./object.mjs";
import { SqlStore } from "./sql.mjs";

export default front;

export class Store extends DurableObject {
  #store = new SqlStore(
    {
      rows: (sql, ...values) =>
        this.ctx.storage.sql
          .exec(sql, ...values)
          .raw()
          .toArray(),
      transact: (body) => this.ctx.storage.transactionSync(body),
    },
    true,
  );

  fetch(request) {
    return probe(this.ctx, request) ?? answer(this.#store, request);
  }
}
