/** Stores a chat, rewinds it to nothing, sweeps, and gives what is found of it afterwards. */
export async function story(store) {
  const { id } = await store.createSession();
  const { ids } = await store.append(id, [{ role: "user", content: "Why is my loaf dense?" }]);
  await store.rewind(id, { message_id: ids[0], confirm_empty_truncate: true });
  await store.endSession(id);
  await store.endSession((await store.createSession()).id); // this one is empty
  const { deleted } = await store.deleteEmpty();
  const [{ state, snippet }] = (await store.search("loaf", { session_id: id })).results;
  await store.close();
  return `swept ${deleted}, found ${state}: ${snippet}`;
}
