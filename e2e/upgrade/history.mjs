// A history with one of everything that release 0.1.0 could store, and the checks that a later release has it all.
// The functions that take a store may run in a page, so they use no outer variables.
import assert from "node:assert/strict";

export async function writeHistory(store, { prefix, fileBytes }) {
  const turn = (id, content = `${id} heron`) => ({ id, role: id[0] === "q" ? "user" : "assistant", content });
  const chat = async (name, ids, fields) => {
    const { id } = await store.createSession({
      id: `${prefix}-${name}`,
      title: `Héron 数据 ${name}`,
      ...fields,
    });
    await store.append(
      id,
      ids.split(" ").map((id) => turn(id)),
    );
    return id;
  };

  const fields = {
    source: "test",
    model: "model",
    session_key: prefix,
    system_prompt: "Be brief.",
    metadata: { a: [1] },
  };
  const edited = await chat("edited", "q1 a1 q2 a2 q3 a3", fields);
  const call = { id: "c", type: "function", function: { name: "find", arguments: '{"q":"数据库"}' } };
  await store.append(edited, [
    {
      id: "call",
      role: "assistant",
      content: null,
      tool_calls: [call],
      usage: { input_tokens: 7, output_tokens: 3 },
    },
    { id: "result", role: "tool", tool_call_id: "c", content: "found" },
  ]);
  await store.reviseMessage(edited, "a1", turn("a1", "revised egret"));
  await store.removeMessage(edited, "a3");
  await store.compact(edited, [{ id: "summary", role: "user", content: "So far" }], { through: "a2" });
  await store.forkSession(edited, { id: `${prefix}-fork` });
  await store.updateSession(edited, { pinned: true });

  const rewound = await chat("rewound", "q1 a1");
  await store.rewind(rewound, { message_id: "q1", confirm_empty_truncate: true });
  await store.endSession(rewound, "done");

  const redacted = await chat("redacted", "q1");
  await store.append(redacted, [turn("a1", "the secret")]);
  const { version } = await store.redactMessage(redacted, "a1", { confirm: true });
  await store.replace(redacted, [turn("q1", "asked again")], { expected_version: version });
  await store.updateSession(redacted, { archived: true });

  const streamed = await chat("streamed", "q1");
  for (const id of ["a1", "a2"]) {
    for (const [seq, text] of ["Half ", "a heron"].entries())
      await store.patchDraft(streamed, id, { seq, ops: [{ op: "append", path: "/content", text }] });
    if (id === "a1") await store.sealDraft(streamed, id);
  }

  // No two pieces of the file are alike, yet it compresses well.
  const pieces = Array.from({ length: fileBytes / 4000 }, (_, i) => `${i}`.padStart(4000, "QUJD"));
  const picture = { type: "image_url", image_url: { url: `data:image/png;base64,${pieces.join("")}` } };
  await store.append(await chat("picture", "q1"), [turn("q2", [picture])]);

  await store.search("heron"); // what follows has not joined the index
  await store.deleteSession(await chat("trashed", "q1 a1"));
  await store.deleteSession(await chat("purged", "q1 a1"));
  await store.purgeSession(`${prefix}-purged`);
}

/** Adds to that history. `who` makes the writes of each store its own. */
export async function writeMore(store, { prefix, who }) {
  await store.append(`${prefix}-fork`, [{ id: who, role: "user", content: `${who} saw a heron` }]);
  await store.createSession({ id: `${prefix}-${who}` });
  await store.append(`${prefix}-${who}`, [{ id: "q1", role: "user", content: "a late heron" }]);
}

/** Gives the reply to every read, by its target. A long text becomes its hash. */
export async function readContents(store) {
  const replies = {};
  async function get(target) {
    const response = await store.fetch(target);
    let text = await response.text();
    if (!response.ok) throw new Error(`${target}: ${text}`);
    for (const [long] of text.matchAll(/[A-Za-z0-9]{1000,}/g)) {
      const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(long));
      text = text.replace(long, new Uint32Array(hash).join("-"));
    }
    // A draft that was streaming is interrupted by the time of a later read.
    replies[target] = JSON.parse(text.replaceAll('"draft":"streaming"', '"draft":"interrupted"'));
    return replies[target];
  }
  const listed = await store.listSessions({ archived: "include", limit: 100 });
  const sessions = [...listed.sessions, ...(await store.listTrash({ limit: 100 })).sessions];
  replies.sessions = sessions.map(({ id }) => id);
  for (const path of sessions.map(({ id }) => `/api/sessions/${id}`)) {
    await get(path);
    await get(`${path}/messages`);
    for (const { id, revision } of (await get(`${path}/messages?include=all`)).messages)
      if (revision > 1) await get(`${path}/messages/${id}/revisions`);
  }
  await get("/api/audit");
  await get("/api/store");
  return replies;
}

/** Allows a later release to add members to an object, and nothing else. */
export function assertKept(got, want, where = "contents") {
  if (typeof want !== "object" || want === null)
    return assert.equal(got, want, `${where} is ${got}, not ${want}`);
  if (Array.isArray(want)) assert.equal(got?.length, want.length, `${where} is ${JSON.stringify(got)}`);
  for (const key of Object.keys(want)) assertKept(got?.[key], want[key], `${where} ${key}`);
}

/** Checks a store against the `contents` that the earlier release read, and against its own indexes. */
export async function assertWhole(program, contents) {
  assertKept(await program.run(readContents), contents);
  const found = await program.run(async (store) => {
    const { results } = await store.search("heron", { limit: 500 });
    const { problems } = await store.check();
    return {
      problems,
      hits: results.flatMap((hit) => (hit.message_id ? `${hit.session_id} ${hit.message_id}` : [])),
    };
  });
  assert.deepEqual(found.problems, []);
  for (const id of contents.sessions.filter((id) => !id.endsWith("-trashed"))) {
    for (const message of contents[`/api/sessions/${id}/messages?include=all`].messages) {
      if (!message.draft && `${message.content}`.includes("heron"))
        assert.ok(found.hits.includes(`${id} ${message.id}`), `a search misses ${message.id} of ${id}`);
    }
  }
}

/** Goes on where the earlier release stopped, which needs what no read shows. */
export async function assertGoesOn(program, prefix) {
  const got = await program.run(async (store, prefix) => {
    const last = async (name) => (await store.listMessages(`${prefix}-${name}`)).messages.at(-1).content;
    await store.restore(`${prefix}-rewound`);
    await store.patchDraft(`${prefix}-streamed`, "a2", {
      seq: 2,
      ops: [{ op: "append", path: "/content", text: "!" }],
    });
    await store.sealDraft(`${prefix}-streamed`, "a2");
    await store.restoreSession(`${prefix}-trashed`);
    await store
      .append(`${prefix}-redacted`, [{ id: "a1", role: "assistant", content: "the secret" }])
      .catch(() => {});
    await store.updateSession(`${prefix}-edited`, { add_tags: ["birds"], folder: "Nature" });
    return {
      texts: [await last("rewound"), await last("streamed"), await last("trashed")],
      secrets: (await store.search("secret")).results,
      purged: await store.createSession({ id: `${prefix}-purged` }).catch(({ code }) => code),
    };
  }, prefix);
  assert.deepEqual(got, { texts: ["a1 heron", "Half a heron!", "a1 heron"], secrets: [], purged: "trashed" });
}

/** Checks that two stores export the same bytes, and have every message and revision of some earlier `contents`. */
export async function assertConverged(one, other, ...earlier) {
  const exported = (program) => program.run(async (store) => new Response(await store.export()).text());
  assert.ok((await exported(one)) === (await exported(other)), "the exports differ");
  const now = await one.run(readContents);
  for (const [target, reply] of earlier.flatMap(Object.entries)) {
    if (target.endsWith("/revisions")) assertKept(now[target], reply, target);
    if (!target.endsWith("include=all")) continue;
    for (const { id, content, draft } of reply.messages) {
      const message = now[target]?.messages.find((message) => message.id === id);
      assert.ok(message, `${target} has lost ${id}`);
      if (!draft) assert.deepEqual(message.content, content, `${target} ${id}`);
    }
  }
}
