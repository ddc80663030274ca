/** Gives chatkeep's typed client the methods of steps.mjs. */
export const adapt = (store) => ({
  import: async (file) => (await store.import(file)).messages,
  append: (session, message) => store.append(session, [message]),
  async stream(session, id, pieces) {
    for (const [seq, text] of pieces.entries()) {
      await store.patchDraft(session, id, { seq: seq + 1, ops: [{ op: "append", path: "/content", text }] });
    }
    await store.sealDraft(session, id);
  },
  load: async (session, limit) => (await store.listMessages(session, { limit })).messages,
  list: (limit, cursor) => store.listSessions({ limit, cursor: cursor ?? undefined }),
  search: async (query, limit) => (await store.search(query, { limit })).results,
  recall: async (question) => (await store.recall(question)).results.length,
  context: async (session) => (await store.context(session)).messages.length,
  tag: async (session, tag) => (await store.updateSession(session, { add_tags: [tag] })).tags,
  rewind: (session, message_id) => store.rewind(session, { message_id }),
  sweep: async () => (await store.deleteEmpty({ token: (await store.previewEmpty()).token })).deleted,
  async export() {
    let length = 0;
    for await (const piece of await store.export()) length += piece.length;
    return length;
  },
  close: () => store.close(),
});
