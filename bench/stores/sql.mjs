// The least SQL that does the job: no tree, no revisions, no sync, no check for a repeat.
// native/bare.go runs the same statements. The plus before a limit spares SQLite compiling them at each run.
import { paired, parseLines, previewOf, snipper, textOf } from "./text.mjs";

const hits = (ranked) => `
  SELECT s.id, s.title, m.body FROM (${ranked}) r
  CROSS JOIN messages m ON m.seq = r.rowid CROSS JOIN sessions s ON s.key = m.session`;

export const SQL = {
  schema: `
    CREATE TABLE sessions (key INTEGER PRIMARY KEY, id TEXT UNIQUE, title TEXT, preview TEXT,
      last_active REAL, message_count INTEGER, trashed INTEGER DEFAULT 0);
    CREATE INDEX listed ON sessions (last_active) WHERE NOT trashed;
    CREATE INDEX empty ON sessions (key) WHERE message_count = 0 AND NOT trashed;
    CREATE TABLE messages (seq INTEGER PRIMARY KEY, session INTEGER, id TEXT, live INTEGER DEFAULT 1, body TEXT);
    CREATE INDEX transcripts ON messages (session) WHERE live;
    CREATE TABLE pieces (id TEXT, text TEXT);
    CREATE TABLE indexed AS SELECT 0 AS through`,
  plainIndex: `CREATE VIRTUAL TABLE words USING fts5(text, content='')`,
  tunedIndex: `
    CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize=ascii);
    INSERT INTO words (words, rank) VALUES ('hashsize', 8388608)`,
  exists: `SELECT 1 FROM sqlite_schema WHERE name = 'words'`,
  position: `SELECT through, (SELECT coalesce(max(seq), 0) FROM messages), (SELECT coalesce(max(key), 0) FROM sessions) FROM indexed`,
  addSession: `INSERT INTO sessions (key, id, title, preview, last_active, message_count) VALUES (?, ?, ?, ?, ?, ?)`,
  addMessage: `INSERT INTO messages (seq, session, id, body) VALUES (?, ?, ?, ?)`,
  key: `SELECT key FROM sessions WHERE id = ?`,
  touch: `UPDATE sessions SET last_active = ?, message_count = message_count + 1 WHERE key = ?`,
  addWords: `INSERT INTO words (rowid, text) VALUES (CAST(? AS INTEGER), ?)`,
  setIndexed: `UPDATE indexed SET through = ?`,
  after: `SELECT seq, body FROM messages WHERE seq > ? ORDER BY seq LIMIT 2000`,
  addPiece: `INSERT INTO pieces VALUES (?, ?)`,
  dropPieces: `DELETE FROM pieces WHERE id = ?`,
  load: `SELECT body FROM messages WHERE session = (SELECT key FROM sessions WHERE id = ?) AND live ORDER BY seq DESC LIMIT +?`,
  list: `
    SELECT id, title, preview, last_active, message_count FROM sessions
    WHERE NOT trashed AND last_active < ? ORDER BY last_active DESC LIMIT +?`,
  // Like chatkeep, it ranks all the matches of a word, unless that is in most messages: then only the newest 1,000.
  search: hits(`SELECT rowid FROM words WHERE words MATCH ?1 ORDER BY rank LIMIT +?2`),
  commonSearch: hits(`
    SELECT rowid FROM (SELECT rowid, bm25(words) AS score FROM words WHERE words MATCH ?1 ORDER BY rowid DESC LIMIT 1000)
    ORDER BY score LIMIT +?2`),
  rewind: `
    UPDATE messages SET live = 0 WHERE session = ?1 AND live
      AND seq >= (SELECT seq FROM messages WHERE session = ?1 AND live AND id = ?2 ORDER BY seq DESC LIMIT 1)`,
  uncount: `UPDATE sessions SET message_count = message_count - changes() WHERE key = ?`,
  countEmpty: `SELECT count(*) FROM sessions WHERE message_count = 0 AND NOT trashed`,
  sweep: `UPDATE sessions SET trashed = 1 WHERE message_count = 0 AND NOT trashed RETURNING key`,
};

const INDEX_BATCH = 256;

/**
 * A store on `db`, which has `rows(sql, ...values)` and `transact(body)`. Its methods give JSON.
 * A plain one indexes each message as it comes; a tuned one does so in batches, and before a search.
 */
export class SqlStore {
  #db;
  #tuned;
  #indexed;
  #lastSeq;
  #lastKey;

  constructor(db, tuned) {
    this.#db = db;
    this.#tuned = tuned;
    if (db.rows(SQL.exists).length === 0) {
      const statements = `${SQL.schema};${tuned ? SQL.tunedIndex : SQL.plainIndex}`.split(";");
      db.transact(() => statements.map((sql) => db.rows(sql)));
    }
    [[this.#indexed, this.#lastSeq, this.#lastKey]] = db.rows(SQL.position);
  }

  import(text) {
    const db = this.#db;
    const before = this.#lastSeq;
    this.#catchUp();
    db.transact(() => {
      for (const { id, title = null, started_at, messages } of parseLines(text)) {
        const active = messages.at(-1)?.timestamp ?? started_at;
        db.rows(SQL.addSession, ++this.#lastKey, id, title, previewOf(messages), active, messages.length);
        for (const message of messages) {
          db.rows(SQL.addMessage, ++this.#lastSeq, this.#lastKey, message.id, JSON.stringify(message));
          db.rows(SQL.addWords, this.#lastSeq, paired(textOf(message)));
        }
      }
      this.#setIndexed();
    });
    return `${this.#lastSeq - before}`;
  }

  append(session, message, streamed) {
    const db = this.#db;
    const timestamp = Date.now() / 1000;
    db.transact(() => {
      const [[key]] = db.rows(SQL.key, session);
      db.rows(SQL.addMessage, ++this.#lastSeq, key, message.id, JSON.stringify({ ...message, timestamp }));
      db.rows(SQL.touch, timestamp, key);
      if (!this.#tuned) db.rows(SQL.addWords, this.#lastSeq, paired(textOf(message)));
      if (streamed) db.rows(SQL.dropPieces, message.id);
    });
    if (this.#lastSeq - this.#indexed >= INDEX_BATCH) this.#catchUp();
    return "null";
  }

  piece(id, text) {
    this.#db.rows(SQL.addPiece, id, text);
    return "null";
  }

  load(session, limit) {
    return `[${this.#db.rows(SQL.load, session, limit).reverse().join()}]`;
  }

  list(limit, cursor) {
    return listed(this.#db.rows(SQL.list, cursor ?? 2 ** 53, limit));
  }

  search(query, limit) {
    this.#catchUp();
    const snip = snipper(query);
    const rows = this.#db.rows(query === "the" ? SQL.commonSearch : SQL.search, query, limit);
    return JSON.stringify(
      rows.map(([session_id, title, body]) => {
        const message = JSON.parse(body);
        return { session_id, title, message_id: message.id, snippet: snip(textOf(message)) };
      }),
    );
  }

  rewind(session, id) {
    const db = this.#db;
    db.transact(() => {
      const [[key]] = db.rows(SQL.key, session);
      db.rows(SQL.rewind, key, id);
      db.rows(SQL.uncount, key);
    });
    return "null";
  }

  countEmpty() {
    return `${this.#db.rows(SQL.countEmpty)}`;
  }

  trashEmpty() {
    return `${this.#db.rows(SQL.sweep).length}`;
  }

  /** Gives lines, of which the first is the next page's cursor, or 0 at the end. */
  exportPage(after) {
    const rows = this.#db.rows(SQL.after, after);
    if (rows.length === 0) return `0\n${this.list(-1)}`;
    return `${rows.at(-1)[0]}\n${rows.map(([, body]) => body).join("\n")}`;
  }

  #catchUp() {
    while (this.#tuned && this.#indexed < this.#lastSeq) {
      this.#db.transact(() => {
        for (const [seq, body] of this.#db.rows(SQL.after, this.#indexed)) {
          this.#db.rows(SQL.addWords, seq, paired(textOf(JSON.parse(body))));
        }
        this.#setIndexed();
      });
    }
  }

  #setIndexed() {
    this.#indexed = this.#lastSeq;
    if (this.#tuned) this.#db.rows(SQL.setIndexed, this.#indexed);
  }
}

/** Gives the JSON of a page of rows from `SQL.list`. */
export function listed(rows) {
  const sessions = rows.map(([id, title, preview, last_active, message_count]) => ({
    id,
    title,
    preview,
    last_active,
    message_count,
  }));
  return JSON.stringify({ sessions, next_cursor: sessions.at(-1)?.last_active });
}
