// The queue of files to import. It runs on while other pages are shown.
import type { ImportProgress, ImportReport } from "chatkeep";
import { route } from "../route.ts";
import { store } from "../state.ts";
import { fail, toast } from "../ui/toast.tsx";
import { Value } from "../ui/value.ts";

export interface Job {
  id: number;
  file: File;
  cancel: AbortController;
  state: "waiting" | "running" | "done" | "cancelled" | "failed";
  progress?: ImportProgress;
  report?: ImportReport;
  error?: unknown;
}

/** The latest batch comes first. */
export const jobs = new Value<Job[]>([]);

let queue = Promise.resolve();
let lastId = 0;

export function enqueue(files: File[], restoreDeleted = false): void {
  const added = files.map(
    (file): Job => ({ id: ++lastId, file, cancel: new AbortController(), state: "waiting" }),
  );
  jobs.set([...added, ...jobs.get().filter(({ file }) => !files.includes(file))]);
  for (const job of added) {
    job.cancel.signal.onabort = () => update(job, { state: "cancelled" });
    queue = queue.then(() => run(job, restoreDeleted));
  }
}

function update({ id }: Job, changes: Partial<Job>): void {
  jobs.set(jobs.get().map((job) => (job.id === id ? { ...job, ...changes } : job)));
}

async function run(job: Job, restore_deleted: boolean): Promise<void> {
  const { signal } = job.cancel;
  if (signal.aborted) return;
  const warn = (event: Event) => event.preventDefault();
  update(job, { state: "running" });
  addEventListener("beforeunload", warn);
  let failed = false;
  try {
    const report = await store.import(job.file, {
      signal,
      restore_deleted,
      onProgress: (progress) => update(job, { progress }),
    });
    update(job, { state: "done", report });
  } catch (error) {
    failed = !signal.aborted;
    if (failed) update(job, { state: "failed", error });
  }
  removeEventListener("beforeunload", warn);
  const { name } = job.file;
  const elsewhere = route.get().page !== "import";
  // Among other reports, its own may be out of sight.
  if (failed && (elsewhere || jobs.get()[0]?.id !== job.id))
    fail(new Error(`The import of ${name} failed. Its report under Import says why.`));
  else if (elsewhere) toast(`The import of ${name} has ended. Its report is under Import.`);
}
