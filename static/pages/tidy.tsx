import "./pages.css";
import { DeleteEmpty } from "../list/toolbar.tsx";
import { store, useRead } from "../state.ts";
import { sourceName } from "../text.ts";
import { Page } from "../ui/page.tsx";
import { act } from "../ui/toast.tsx";
import { previewPrune } from "./sweep.tsx";

export function Tidy() {
  return (
    <Page
      title="Tidy"
      lead="You see exactly what will go before it does, and it goes only as far as the trash."
    >
      <section class="card split">
        <div>
          <h2>Empty chats</h2>
          <p class="muted">
            Chats that ended without a single message. One that was rewound to nothing still holds its turns,
            and is spared.
          </p>
        </div>
        <DeleteEmpty class="button" always />
      </section>
      <Prune />
    </Page>
  );
}

function Prune() {
  const sources = Object.keys(useRead(() => store.stats(), [], { pause: 2000 }).value?.by_source ?? {});
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const text = (name: string) => String(form.get(name)).trim() || undefined;
    act(() =>
      previewPrune({
        older_than_days: Number(text("days")),
        max_messages: text("most") === undefined ? undefined : Number(text("most")),
        source: text("source"),
        title_like: text("title"),
        model_like: text("model"),
        include_archived: form.has("archived"),
      }),
    );
  }
  return (
    <form class="card stack" onSubmit={submit}>
      <div>
        <h2>Old chats</h2>
        <p class="muted">
          Prune chats that have ended. Pinned ones, and those that are still open, always stay.
        </p>
      </div>
      <div class="fields">
        <label class="field">
          Untouched for (days)
          <input class="input" name="days" type="number" min="0" required defaultValue="90" />
        </label>
        <label class="field">
          At most (messages)
          <input class="input" name="most" type="number" min="0" placeholder="Any number" />
        </label>
        <label class="field">
          From
          <select class="input" name="source">
            <option value="">Any source</option>
            {sources.filter(Boolean).map((source) => (
              <option key={source} value={source}>
                {sourceName(source)}
              </option>
            ))}
          </select>
        </label>
        <label class="field">
          Title contains
          <input class="input" name="title" dir="auto" placeholder="Anything" />
        </label>
        <label class="field">
          Model contains
          <input class="input" name="model" placeholder="Anything" />
        </label>
      </div>
      <div class="split">
        <label class="check">
          <input type="checkbox" name="archived" />
          Include archived chats
        </label>
        <button type="submit" class="button">
          Preview the prune
        </button>
      </div>
    </form>
  );
}
