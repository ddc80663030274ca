// Dexie with strict durability, and MiniSearch in memory beside it.
import Dexie from "dexie";
import MiniSearch from "minisearch";
import { paired, parseLines, previewOf, snipper, textOf } from "./text.mjs";

const INDEX = {
  idField: "seq",
  fields: ["text"],
  extractField: (row, field) => (field === "text" ? paired(textOf(row)) : row[field]),
};

export async function open() {
  const db = new Dexie("bench", { chromeTransactionDurability: "strict", cache: "disabled" });
  db.version(1).stores({
    sessions: "id, last_active, message_count",
    messages: "++seq, [session+seq]",
    pieces: "++, id",
    rewound: "seq",
    trash: "id",
    saved: "",
  });
  await db.open();
  const transcript = (session, from = 0) =>
    db.messages.where("[session+seq]").between([session, from], [session, Infinity]);

  /** The index loads at the first search, from the copy that was saved at closing. */
  let [index, unsaved] = [undefined, false];
  async function loadIndex() {
    const saved = await db.saved.get("index");
    index = saved ? MiniSearch.loadJSON(saved.json, INDEX) : new MiniSearch(INDEX);
    const later = await db.messages
      .where("seq")
      .above(saved?.through ?? 0)
      .toArray();
    index.addAll(later);
    unsaved = later.length > 0;
  }
  function addToIndex(rows) {
    index?.addAll(rows);
    unsaved = true;
  }

  async function append(session, message, also) {
    const row = { ...message, session, timestamp: Date.now() / 1000 };
    await db.transaction("rw", [db.messages, db.sessions, ...(also ? [db.pieces] : [])], async () => {
      const [seq, known] = await Promise.all([db.messages.add(row), db.sessions.get(session), also?.()]);
      row.seq = seq;
      db.sessions.put({ ...known, last_active: row.timestamp, message_count: known.message_count + 1 });
    });
    addToIndex([row]);
  }

  return {
    append,
    async import(file) {
      const chats = parseLines(await file.text());
      const rows = chats.flatMap(({ id, messages }) => messages.map((m) => ({ ...m, session: id })));
      const sessions = chats.map(({ messages, ...session }) => ({
        ...session,
        last_active: messages.at(-1)?.timestamp ?? session.started_at,
        message_count: messages.length,
        preview: previewOf(messages),
      }));
      await db.transaction("rw", db.messages, db.sessions, async () => {
        const last = (await db.messages.toCollection().lastKey()) ?? 0;
        for (const [i, row] of rows.entries()) row.seq = last + 1 + i;
        await Promise.all([db.sessions.bulkAdd(sessions), db.messages.bulkAdd(rows)]);
      });
      addToIndex(rows);
      return rows.length;
    },
    async stream(session, id, pieces) {
      for (const text of pieces) await db.pieces.add({ id, text });
      const message = { id, role: "assistant", content: pieces.join("") };
      await append(session, message, () => db.pieces.where({ id }).delete());
    },
    load: async (session, limit) => (await transcript(session).reverse().limit(limit).toArray()).reverse(),
    async list(limit, cursor) {
      const older = db.sessions.where("last_active").below(cursor ?? Infinity);
      const sessions = await older.reverse().limit(limit).toArray();
      return { sessions, next_cursor: sessions.at(-1).last_active };
    },
    async search(query, limit) {
      if (!index) await loadIndex();
      const best = index.search(query, {
        prefix: query.endsWith("*"),
        tokenize: (q) => [q.replace("*", "")],
      });
      const rows = await db.messages.bulkGet(best.slice(0, limit).map(({ id }) => id));
      const snip = snipper(query);
      return rows.filter(Boolean).map((row) => ({ message_id: row.id, snippet: snip(textOf(row)) }));
    },
    rewind: (session, id) =>
      db.transaction("rw", db.messages, db.rewound, db.sessions, async () => {
        const rows = await transcript(session)
          .reverse()
          .until((row) => row.id === id, true)
          .toArray();
        const known = await db.sessions.get(session);
        db.rewound.bulkAdd(rows);
        db.messages.bulkDelete(rows.map(({ seq }) => seq));
        db.sessions.put({ ...known, message_count: known.message_count - rows.length });
      }),
    async sweep() {
      const empty = () => db.sessions.where({ message_count: 0 });
      await empty().count();
      return db.transaction("rw", db.sessions, db.trash, async () => {
        const sessions = await empty().toArray();
        db.trash.bulkAdd(sessions);
        db.sessions.bulkDelete(sessions.map(({ id }) => id));
        return sessions.length;
      });
    },
    async export() {
      let length = JSON.stringify(await db.sessions.toArray()).length;
      for (let rows = [{ seq: 0 }]; rows.length > 0; length += JSON.stringify(rows).length) {
        rows = await db.messages.where("seq").above(rows.at(-1).seq).limit(2000).toArray();
      }
      return length;
    },
    async close() {
      if (index && unsaved) {
        const through = await db.messages.toCollection().lastKey();
        await db.saved.put({ json: JSON.stringify(index), through }, "index");
      }
      db.close();
    },
  };
}
