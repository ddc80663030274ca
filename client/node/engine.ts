import { DatabaseSync, type SQLInputValue, type SQLOutputValue, type StatementSync } from "node:sqlite";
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
} from "../../wasm/wire.ts";

/** SQLITE_IOERR_SHMSIZE: the file that indexes the log could not grow. */
const noRoomForLogIndex = 4874;
/** SQLITE_IOERR_WRITE and SQLITE_IOERR_FSYNC, which SQLite also gives when a user's disk quota is used up. */
const failedWrites = [778, 1034];

/** Connects with SQLite's own defaults where Node's differ. Rebuilding a damaged file edits the schema. */
export function connect(path: string): DatabaseSync {
  return new DatabaseSync(path, { defensive: false, enableForeignKeyConstraints: false });
}

/** A database on Node's own SQLite, with every statement kept prepared. */
export class NodeEngine implements Engine {
  readonly #db: DatabaseSync;
  readonly #isOutOfSpace: () => boolean;
  readonly #prepared = new Map<string, StatementSync>();
  /** The rows of the statement that is running, and one that has been read but not yet written. */
  #running?: Iterator<unknown>;
  #waiting?: SQLOutputValue[];

  /** `isOutOfSpace` tells whether a write that has just failed found no room. */
  constructor(db: DatabaseSync, isOutOfSpace = () => false) {
    this.#db = db;
    this.#isOutOfSpace = isOutOfSpace;
  }

  start(sql: string, args: Arguments, wanted: boolean): void {
    this.#finish();
    const values: SQLInputValue[] = [];
    for (let i = 0; i < args.count; i++) values.push(argument(args, i));
    try {
      const statement = this.#prepared.get(sql) ?? this.#prepare(sql, args.count);
      if (wanted) this.#running = statement.iterate(...values);
      else statement.all(...values); // run() would stop a vacuum at its first page
    } catch (error) {
      throw this.#withCode(error);
    }
  }

  fill(rows: Rows): boolean {
    for (let row = this.#waiting ?? this.#next(); row; row = this.#next()) {
      for (const value of row) {
        if (typeof value === "bigint") rows.int(value);
        else if (typeof value === "string") rows.text(value);
        else if (typeof value === "number") rows.float(value);
        else if (value === null) rows.null();
        else rows.bytes(value);
      }
      this.#waiting = rows.endRow() ? undefined : row;
      if (this.#waiting) return false;
    }
    return true;
  }

  /** Leaves the connection open, since a database in memory must outlast a module that is replaced. */
  close(): void {
    this.#finish();
    if (this.#db.isTransaction) this.#db.exec("ROLLBACK");
  }

  #next(): SQLOutputValue[] | undefined {
    try {
      const next = this.#running?.next();
      if (next && !next.done) return next.value as SQLOutputValue[];
      this.#running = undefined;
      return undefined;
    } catch (error) {
      this.#finish();
      throw this.#withCode(error);
    }
  }

  #withCode(error: unknown): unknown {
    const code = codeOf(error);
    if (code === undefined) return error;
    const full = code === noRoomForLogIndex || (failedWrites.includes(code) && this.#isOutOfSpace());
    return new SqliteError(full ? resultCodes.FULL : code, (error as Error).message);
  }

  #finish(): void {
    this.#running?.return?.();
    this.#running = this.#waiting = undefined;
  }

  #prepare(sql: string, parameters: number): StatementSync {
    const statement = this.#db.prepare(parameters > 0 ? hideParameters(sql) : sql);
    statement.setReturnArrays(true);
    statement.setReadBigInts(true);
    this.#prepared.set(sql, statement);
    return statement;
  }
}

/**
 * Puts a plus, which changes no value, before each parameter. Otherwise some builds of SQLite plan for the values
 * that are bound, and compile the statement again at every run. Node has no switch for that, as C does:
 * https://sqlite.org/queryplanner-ng.html#qpstab.
 */
export function hideParameters(sql: string): string {
  return sql.replace(/'[^']*'|"[^"]*"|--.*|\?/g, (token) => (token === "?" ? "+?" : token));
}

function argument(args: Arguments, index: number): SQLInputValue {
  switch (args.tag(index)) {
    case tagInt:
      return args.int(index);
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

/** Gives SQLite's result code of a failure, if it has one. */
export function codeOf(error: unknown): number | undefined {
  return Object(error).errcode;
}
