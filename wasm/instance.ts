import { type Bytes, bytesOf, type Call, type Step } from "./call.ts";
import { messageOf, unavailable } from "./error.ts";
import { fileImports } from "./files.ts";
import { Memory, memoryFor } from "./memory.ts";
import { wasi } from "./wasi.ts";
import { Arguments, type Engine, Rows } from "./wire.ts";

/** A file that an import reads in pieces. */
export interface LocalFile {
  size: number;
  /** Fills `into`, or throws. */
  read(into: Bytes, offset: number): void;
}

export interface LocalCall extends Call {
  body?: string | Bytes;
  /** Takes the place of the body. */
  file?: LocalFile;
  /** Whom the host took the caller to be. It holds no line break. */
  account?: string;
  /** The scopes that the caller lacks. This and the two below are as in Request in store/api. */
  denied?: readonly string[];
  /** In bytes. */
  quota?: number;
  audit?: "export" | "import" | "close";
}

/** See main.go. */
interface Exports extends Record<FileOperation, (inputSize: number) => number> {
  memory: WebAssembly.Memory;
  _initialize(): void;
  limit_memory(bytes: number, capped: boolean): void;
  open(store: number, managed: boolean): number;
  close(store: number): void;
  reserve(size: number): number;
  call(
    store: number,
    job: number,
    bodySize: number,
    headSize: number,
    fileSize: number,
    quota: number,
  ): number;
  next(store: number, job: number): number;
  abandon(store: number, job: number): void;
  tend(store: number): number;
  next_due(store: number): number;
  resume(): boolean;
}

/** The further exports of a module that has SQLite inside. See embedded_sqlite.go. */
export type FileOperation = "unlock" | "checkpoint" | "verify" | "copy" | "salvage";

const encoder = new TextEncoder();
const rollback = new Error("the transaction was rolled back");

/** One running copy of the Go module. Each method lends it the engine of the store in question. */
export class Instance {
  readonly #exports: Exports;
  readonly #memory: Memory;
  readonly #args: Arguments;
  readonly #rows: Rows;
  readonly #statements: string[] = [];
  #engine?: Engine;
  #file?: LocalFile;
  #crash?: { cause: unknown };
  readonly #ceiling?: number;
  #saidExhausted = false;
  #enteredAt = performance.now();

  constructor(module: WebAssembly.Module, memoryLimit: number, ceiling?: number) {
    this.#ceiling = ceiling;
    const memory = () => this.#memory;
    const print = (lines: string) => {
      this.#saidExhausted ||= ceiling !== undefined && lines.includes("out of memory");
      if (!this.#saidExhausted) console.error(lines);
    };
    // Go stops collecting while that takes half its time, and the heap then grows without bound. So under a
    // ceiling its clock stands still during a call, as any clock does on Cloudflare.
    const monotonicMs = () => (ceiling === undefined ? performance.now() : this.#enteredAt);
    const imports = {
      wasi_snapshot_preview1: wasi(module, memory, print, monotonicMs),
      memory: memoryFor(module, ceiling),
      chatkeep: this.#imports(),
      files: fileImports(memory, () => this.#engine),
    };
    this.#exports = new WebAssembly.Instance(module, imports).exports as unknown as Exports;
    this.#memory = new Memory(this.#exports.memory);
    this.#args = new Arguments(this.#memory);
    this.#rows = new Rows(this.#memory);
    this.#exports._initialize();
    this.#exports.limit_memory(memoryLimit, ceiling !== undefined);
  }

  /** A module that has trapped stays broken. */
  get crashed(): boolean {
    return this.#crash !== undefined;
  }

  /** It crashed because its memory had reached the ceiling. */
  get exhausted(): boolean {
    // The runtime may have no room left to say so.
    return this.crashed && (this.#saidExhausted || this.memoryBytes > 0.95 * (this.#ceiling ?? Infinity));
  }

  get memoryBytes(): number {
    return this.#memory.bytes.length;
  }

  open(engine: Engine, store: number): Step {
    return this.#step(this.#enter(engine, () => this.#exports.open(store, engine.transact !== undefined)));
  }

  /** Forgets a store. Without its engine, that leaves the database untouched. */
  close(store: number, engine?: Engine): void {
    this.#enter(engine, () => this.#exports.close(store));
  }

  runFileOperation(engine: Engine, name: FileOperation, input: Bytes = new Uint8Array()): Step {
    const send = () => {
      this.#memory.range(this.#exports.reserve(input.length), input.length).set(input);
      return this.#exports[name](input.length);
    };
    return this.#step(this.#enter(engine, send));
  }

  call(engine: Engine, store: number, job: number, call: LocalCall): Step {
    const head = [call.method, call.account, call.denied?.join(" "), call.audit, call.key, call.target].join(
      "\n",
    );
    const body = bytesOf(call.body ?? "");
    const send = () => {
      const maxHeadBytes = 3 * head.length;
      const address = this.#exports.reserve(body.length + maxHeadBytes);
      this.#memory.range(address, body.length).set(body);
      const { written } = encoder.encodeInto(head, this.#memory.range(address + body.length, maxHeadBytes));
      return this.#exports.call(store, job, body.length, written, call.file?.size ?? -1, call.quota ?? 0);
    };
    return this.#step(this.#enter(engine, send, call.file));
  }

  next(engine: Engine, store: number, job: number, file?: LocalFile): Step {
    return this.#step(this.#enter(engine, () => this.#exports.next(store, job), file));
  }

  abandon(engine: Engine, store: number, job: number): void {
    this.#enter(engine, () => this.#exports.abandon(store, job));
  }

  tend(engine: Engine, store: number): Step {
    return this.#step(this.#enter(engine, () => this.#exports.tend(store)));
  }

  nextDue(engine: Engine, store: number): number {
    return this.#enter(engine, () => this.#exports.next_due(store));
  }

  #enter<Result>(engine: Engine | undefined, run: () => Result, file?: LocalFile): Result {
    if (!this.#crash) {
      this.#engine = engine;
      this.#file = file;
      if (this.#ceiling) this.#enteredAt = performance.now();
      try {
        return run();
      } catch (cause) {
        this.#crash ??= { cause };
      } finally {
        this.#engine = this.#file = undefined;
      }
    }
    const { cause } = this.#crash;
    throw unavailable(`the store's module crashed (${messageOf(cause)}); send the call again`, cause);
  }

  #step(address: number): Step {
    const memory = this.#memory;
    const status = memory.uint32(address);
    const more = memory.uint32(address + 4) !== 0;
    const contentType = memory.text(memory.uint32(address + 8), memory.uint32(address + 12));
    const body = memory.range(memory.uint32(address + 16), memory.uint32(address + 20)).slice();
    return { status, contentType, body, more };
  }

  // An exception that left an import would unwind the module's stack and break it.
  #imports(): WebAssembly.ModuleImports {
    const fill = (out: number, size: number, start?: (engine: Engine) => void) => {
      const rows = this.#rows.point(out, size);
      try {
        if (!this.#engine?.fill) throw new Error("the database is closed");
        start?.(this.#engine);
        rows.end(this.#engine.fill(rows));
      } catch (error) {
        rows.fail(error);
      }
    };
    return {
      define: (statement: number, sql: number, size: number) => {
        this.#statements[statement] = this.#memory.text(sql, size);
      },
      start: (statement: number, args: number, count: number, wanted: number, out: number, size: number) => {
        fill(out, size, (engine) =>
          engine.start?.(this.#statements[statement], this.#args.point(args, count), wanted !== 0),
        );
      },
      more: (out: number, size: number) => fill(out, size),
      transact: (out: number, size: number) => {
        try {
          if (!this.#engine?.transact) throw new Error("the database is closed");
          this.#engine.transact(() => this.#resume());
        } catch (error) {
          if (this.#crash) throw error;
          if (error !== rollback) return this.#rows.point(out, size).fail(error);
        }
        this.#rows.point(out, size).end(true);
      },
      extend: (database: number, log: number, out: number, size: number) => {
        const rows = this.#rows.point(out, size);
        try {
          this.#engine?.extend?.(database, log);
          rows.end(true);
        } catch (error) {
          rows.fail(error);
        }
      },
      database_size: () => {
        try {
          return this.#engine?.size ?? 0;
        } catch {
          return 0; // the commit that follows reports what is wrong
        }
      },
      read_file: (out: number, size: number, offset: number) => {
        try {
          this.#file?.read(this.#memory.range(out, size), offset);
          return this.#file !== undefined;
        } catch {
          return false;
        }
      },
    };
  }

  #resume(): void {
    let commit: boolean;
    try {
      commit = this.#exports.resume();
    } catch (cause) {
      this.#crash = { cause };
      throw cause;
    }
    if (!commit) throw rollback;
  }
}
