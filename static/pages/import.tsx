import "./pages.css";
import type { ImportReport } from "chatkeep";
import { FolderInput } from "lucide";
import { exportChats } from "../actions.tsx";
import { chooseFiles } from "../shell/drop.tsx";
import { bytes, counted, figure, sentence, sourceName } from "../text.ts";
import { Icon } from "../ui/icon.tsx";
import { Page } from "../ui/page.tsx";
import { Problem } from "../ui/problem.tsx";
import { useValue } from "../ui/value.ts";
import { enqueue, type Job, jobs } from "./imports.ts";

const mostListed = 200;

export function Import() {
  return (
    <Page
      title="Import and export"
      lead="Importing a file twice adds nothing, so a newer export only brings what is new."
    >
      <div class="blank drop-target">
        <Icon of={FolderInput} />
        <strong>Drop an export anywhere on this page</strong>
        <p>
          A zip or JSON from ChatGPT or Claude, a Hermes export or state.db, Open WebUI, LibreChat, OpenAI,
          ShareGPT or AI SDK files, or a chatkeep backup.
        </p>
        <button type="button" class="button primary" onClick={chooseFiles}>
          Choose files
        </button>
      </div>
      {useValue(jobs).map((job) => (
        <JobCard key={job.id} job={job} />
      ))}
      <section class="card split">
        <div>
          <h2>Take it with you</h2>
          <p class="muted">
            A backup holds every chat and every version, the trash included. To export only some, select them
            in the list.
          </p>
        </div>
        <button type="button" class="button" onClick={() => exportChats()}>
          Export everything
        </button>
      </section>
    </Page>
  );
}

function JobCard({ job: { file, state, progress, report, error, cancel } }: { job: Job }) {
  const busy = state === "waiting" || state === "running";
  const sofar = progress
    ? `${counted(progress.sessions, "chat")} and ${counted(progress.messages, "message")} so far`
    : "Reading…";
  return (
    <section class="card stack job" aria-label={file.name}>
      <div class="row">
        <strong class="clip">{file.name}</strong>
        <span class="muted">{bytes(file.size)}</span>
        {report && <span class="badge good">{sourceName(report.format)}</span>}
        {busy && (
          <button type="button" class="button small" onClick={() => cancel.abort()}>
            Cancel
          </button>
        )}
      </div>
      {state === "running" && (
        <progress
          aria-label="Imported so far"
          {...(progress && { max: progress.total_bytes, value: progress.bytes })}
        />
      )}
      {busy && <p class="muted">{state === "waiting" ? "Waiting its turn" : sofar}</p>}
      {state === "cancelled" && (
        <p role="status">
          Cancelled. What had been imported stays, and importing the file again adds the rest.
        </p>
      )}
      <Problem error={error} />
      {report && <Report report={report} file={file} />}
    </section>
  );
}

function Report({ report, file }: { report: ImportReport; file: File }) {
  const { imported, merged, unchanged, messages, skipped, skipped_omitted = 0, files_missing } = report;
  const deleted = skipped.filter((record) => record.deleted).length;
  const allSkipped = skipped.length + skipped_omitted;
  return (
    <>
      <p role="status">
        Imported {counted(imported, "chat")} and {counted(messages, "message")}.
        {merged > 0 && ` Updated ${counted(merged, "chat")}.`}
        {unchanged > 0 && ` ${counted(unchanged, "chat")} had nothing new.`}
        {!!files_missing && ` The archive lacks ${counted(files_missing, "attachment")}.`}
      </p>
      {allSkipped > 0 && (
        <details class="notice kept">
          <summary>Skipped {counted(allSkipped, "record")}</summary>
          <ul>
            {skipped.slice(0, mostListed).map(({ index, id, reason }) => (
              <li key={index}>
                Record {figure(index + 1)}
                {id && ` (${id})`}: {sentence(reason)}
              </li>
            ))}
            {allSkipped > mostListed && <li>and {figure(allSkipped - mostListed)} more</li>}
          </ul>
        </details>
      )}
      {deleted > 0 && (
        <div class="row">
          <button type="button" class="button small" onClick={() => enqueue([file], true)}>
            Bring back {counted(deleted, "deleted chat")}
          </button>
        </div>
      )}
    </>
  );
}
