/** Gives the methods of steps.mjs to a store in another thread or process. `ask` resolves with its text. */
export function remote(ask) {
  const call = async (method, ...args) => JSON.parse(await ask(method, args));
  const direct = ["import", "append", "load", "list", "search", "rewind"];
  return {
    ...Object.fromEntries(direct.map((method) => [method, (...args) => call(method, ...args)])),
    async stream(session, id, pieces) {
      for (const text of pieces) await call("piece", id, text);
      await call("append", session, { id, role: "assistant", content: pieces.join("") }, true);
    },
    async sweep() {
      await call("countEmpty");
      return call("trashEmpty");
    },
    async export() {
      let [length, cursor] = [0, 0];
      do {
        const page = await ask("exportPage", [cursor]);
        [length, cursor] = [length + page.length, Number.parseInt(page, 10)];
      } while (cursor !== 0);
      return length;
    },
  };
}
