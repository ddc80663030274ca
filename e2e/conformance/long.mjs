// A session with hundreds of rows that are not live is read in parts, by SQL that a short one never runs.
import assert from "node:assert/strict";
import { has, turns } from "../driver.mjs";
import { promise } from "../suite.mjs";

const S = "/api/sessions/s";

promise(
  "a long session that was often compacted is edited, forked and paged like any other",
  async (store) => {
    const write = async (line, body) =>
      store.ok(line, { ...body, expected_version: (await store.session("s")).version });
    await store.chat("s");
    for (let round = 0; round < 4; round++) {
      const names = Array.from({ length: 100 }, (_, i) => `${i % 2 ? "a" : "u"}${round * 100 + i}`);
      await store.append("s", turns(...names));
      const messages = [{ id: `sum${round}`, role: "system", content: `sum${round}` }];
      await write(`POST ${S}/compact`, { messages, through: names.at(-5) });
    }
    const live = ["sum3", "u396", "a397", "u398", "a399"];
    assert.deepEqual(await store.live("s"), live);

    const list = await store.messages("s");
    await write(`POST ${S}/rewind`, { ordinal: 1 });
    assert.deepEqual(await store.live("s"), live.slice(0, 3));
    has(await write(`PUT ${S}/messages`, { messages: list }), { message_count: 5, stored_count: 404 });

    const fork = await store.ok(`POST ${S}/fork`, { live_only: true });
    has(fork, { stored_count: 6 });
    assert.deepEqual(await store.live(fork.id), live);

    const first = await store.ok(`GET ${S}/messages?include=all&limit=101`);
    const second = await store.ok(`GET ${S}/messages?include=all&limit=101&cursor=${first.next_cursor}`);
    assert.deepEqual([first.compactions.length, second.compactions], [4, [first.compactions[2]]]);
    assert.equal(second.messages[0].id, "u200");

    has(await write(`POST ${S}/restore`, { message_id: "u0" }), { message_count: 400 });
  },
);
