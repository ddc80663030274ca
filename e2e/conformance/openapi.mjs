import assert from "node:assert/strict";
import { description } from "../described.mjs";
import { promise } from "../suite.mjs";

promise("the host describes its own routes", async (store) => {
  assert.deepEqual(await store.ok("GET /api/openapi.json"), description);
});
