import assert from "node:assert/strict";
import { test } from "node:test";
import { spendRequest } from "./rate.ts";

test("the allowance holds a minute's worth, and is back after Retry-After", () => {
  const spend = (now) => spendRequest("ann", { CHATKEEP_RATE_LIMIT: 6 }, now);
  for (const start of [0, 3_600_000]) {
    for (let i = 0; i < 6; i++) spend(start);
    assert.throws(() => spend(start), { code: "rate_limited", seconds: 10 });
    assert.throws(() => spend(start + 9_999), { seconds: 1 });
    spend(start + 10_000);
    assert.throws(() => spend(start + 10_000), { seconds: 10 });
  }
});
