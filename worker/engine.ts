import { messageOf } from "../wasm/error.ts";
import {
  type Arguments,
  type Engine,
  type Rows,
  resultCodes,
  SqliteError,
  tagBlob,
  tagFloat,
  tagInt,
  tagText,
} from "../wasm/wire.ts";

/** A Durable Object's own SQLite, which keeps statements prepared by their text. */
export class DurableEngine implements Engine {
  readonly #storage: DurableObjectStorage;
  readonly #sql: SqlStorage;
  #cursor?: Iterator<SqlStorageValue[]>;
  /** A row that did not fit. */
  #waiting?: SqlStorageValue[];

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
    this.#sql = storage.sql;
  }

  start(sql: string, args: Arguments, wanted: boolean): void {
    this.close();
    const values = [];
    for (let i = 0; i < args.count; i++) values.push(argument(args, i));
    try {
      const cursor = this.#sql.exec(sql, ...values); // this runs it as far as its first row
      if (wanted) this.#cursor = cursor.raw();
    } catch (error) {
      throw withCode(error);
    }
  }

  fill(rows: Rows): boolean {
    for (let row = this.#waiting ?? this.#next(); row; row = this.#next()) {
      for (const value of row) {
        if (typeof value === "number") rows.float(value);
        else if (typeof value === "string") rows.text(value);
        else if (value === null) rows.null();
        else rows.bytes(new Uint8Array(value));
      }
      if (!rows.endRow()) {
        this.#waiting = row;
        return false;
      }
    }
    this.close();
    return true;
  }

  transact(body: () => void): void {
    try {
      this.#storage.transactionSync(body);
    } catch (error) {
      throw withCode(error);
    }
  }

  get size(): number {
    return this.#sql.databaseSize;
  }

  /** Only drops the cursor: the database is the platform's. */
  close(): void {
    this.#cursor = this.#waiting = undefined;
  }

  #next(): SqlStorageValue[] | undefined {
    try {
      return this.#cursor?.next().value;
    } catch (error) {
      throw withCode(error);
    }
  }
}

function argument(args: Arguments, index: number): number | string | Uint8Array | null {
  switch (args.tag(index)) {
    case tagInt:
      return Number(args.int(index));
    case tagFloat:
      return args.float(index);
    case tagText:
      return args.text(index);
    case tagBlob:
      return args.bytes(index);
    default:
      return null;
  }
}

/** The platform names a result code only in its message, as in "database or disk is full: SQLITE_FULL". */
function withCode(error: unknown): unknown {
  const message = messageOf(error);
  const code = Object.entries(resultCodes).find(([name]) => message.includes(`SQLITE_${name}`));
  return code ? new SqliteError(code[1], message) : error;
}
