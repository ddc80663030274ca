// `agents/sessions`, with the directory of sessions that its documentation leaves to the app.
import { DurableObject } from "cloudflare:workers";
import { Lifecycle } from "agents/lifecycle";
import { Sessions } from "agents/sessions";

import { answer, front, probe } from "./object.mjs";
import { listed, SQL } from "./sql.mjs";
import { parseLines, previewOf, snipper } from "./text.mjs";

export default front;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS sessions (key INTEGER PRIMARY KEY, id TEXT UNIQUE, title TEXT, preview TEXT,
    last_active REAL, message_count INTEGER, head TEXT, trashed INTEGER DEFAULT 0);
  CREATE INDEX IF NOT EXISTS listed ON sessions (last_active) WHERE NOT trashed;
  CREATE INDEX IF NOT EXISTS empty ON sessions (key) WHERE message_count = 0 AND NOT trashed;
  CREATE TABLE IF NOT EXISTS pieces (id TEXT, text TEXT)`;

const FTS = "cf_agents_session_fts";
const SEARCH = `SELECT id, content FROM ${FTS} WHERE ${FTS} MATCH ? ORDER BY rank LIMIT +?`;
/** See commonSearch in sql.mjs. */
const COMMON_SEARCH = `
  SELECT id, content FROM ${FTS} WHERE rowid IN (
    SELECT rowid FROM (SELECT rowid, rank FROM ${FTS} WHERE ${FTS} MATCH ? ORDER BY rowid DESC LIMIT 1000)
    ORDER BY rank LIMIT +?)`;

const withParts = ({ content, tool_calls = [], ...rest }) => ({
  ...rest,
  parts: [{ type: "text", text: content }, ...tool_calls],
});

export class Store extends DurableObject {
  sessions = new Sessions();
  lifecycle = Lifecycle.install(this).use(this.sessions);

  onStart() {
    this.ctx.storage.sql.exec(SCHEMA);
  }

  onRequest(request) {
    return probe(this.ctx, request) ?? answer(this, request);
  }

  async import(text) {
    let count = 0;
    for (const { id, title = null, started_at, messages } of parseLines(text)) {
      const session = this.sessions.session(id);
      let parentId = null;
      for (const message of messages) {
        await session.importMessage(withParts(message), { parentId, createdAt: 1000 * message.timestamp });
        parentId = message.id;
      }
      this.#rows(
        "INSERT INTO sessions (id, title, preview, last_active, message_count, head) VALUES (?, ?, ?, ?, ?, ?)",
        ...[
          id,
          title,
          previewOf(messages),
          messages.at(-1)?.timestamp ?? started_at,
          messages.length,
          parentId,
        ],
      );
      count += messages.length;
    }
    return `${count}`;
  }

  async append(session, message, streamed) {
    const parentId = this.#head(session);
    this.#rows(
      "UPDATE sessions SET last_active = ?, message_count = message_count + 1, head = ? WHERE id = ?",
      ...[Date.now() / 1000, message.id, session],
    );
    if (streamed) this.#rows(SQL.dropPieces, message.id);
    await this.sessions.session(session).appendMessage(withParts(message), { parentId });
    return "null";
  }

  piece(id, text) {
    this.#rows(SQL.addPiece, id, text);
    return "null";
  }

  async load(session, limit) {
    const messages = [];
    for await (const message of this.#newestFirst(session)) if (messages.push(message) === limit) break;
    return JSON.stringify(messages.reverse());
  }

  list(limit, cursor) {
    return listed(this.#rows(SQL.list, cursor ?? 2 ** 53, limit));
  }

  /** Its own search covers one session. To cover them all, an app must query the index that it keeps. */
  async search(query, limit) {
    this.indexing ??= await this.sessions.session("any").search(query); // the first search turns the index on
    const snip = snipper(query);
    return JSON.stringify(
      this.#rows(query === "the" ? COMMON_SEARCH : SEARCH, query, limit).map(([message_id, text]) => ({
        message_id,
        snippet: snip(text),
      })),
    );
  }

  async rewind(session, id) {
    let [dropped, found] = [0, false];
    for await (const message of this.#newestFirst(session)) {
      if (found) {
        const sql = "UPDATE sessions SET head = ?, message_count = message_count - ? WHERE id = ?";
        this.#rows(sql, message.id, dropped, session);
        break;
      }
      [dropped, found] = [dropped + 1, message.id === id];
    }
    return "null";
  }

  countEmpty() {
    return `${this.#rows(SQL.countEmpty)}`;
  }

  trashEmpty() {
    return `${this.#rows(SQL.sweep).length}`;
  }

  async exportPage(after) {
    const sessions = this.#rows("SELECT key, id FROM sessions WHERE key > ? LIMIT 100", after);
    const lines = [sessions.at(-1)?.[0] ?? 0];
    for (const [, id] of sessions) {
      for await (const message of this.sessions.session(id).history()) lines.push(JSON.stringify(message));
    }
    return lines.join("\n");
  }

  #newestFirst(session) {
    return this.sessions.session(session).history({ leafId: this.#head(session), newestFirst: true });
  }

  #head(session) {
    return this.#rows("SELECT head FROM sessions WHERE id = ?", session)[0][0];
  }

  #rows(sql, ...values) {
    return this.ctx.storage.sql
      .exec(sql, ...values)
      .raw()
      .toArray();
  }
}
