import { ArrowUp, ChevronDown, ImagePlus, Square, X } from "lucide";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { chatHref, navigate, route } from "../route.ts";
import { store, useRead } from "../state.ts";
import { reason } from "../text.ts";
import { Icon, IconButton } from "../ui/icon.tsx";
import { act } from "../ui/toast.tsx";
import { useValue } from "../ui/value.ts";
import { answer, jobs, send, setJob } from "./actions.ts";
import { show } from "./attend.ts";
import { EndpointError } from "./errors.ts";
import { readImage } from "./images.ts";
import { type Settings, settings } from "./settings.ts";
import { chooseModel } from "./settings-form.tsx";
import { contentOf, isBlank, nothing, unsentIn } from "./unsent.ts";

/** On a touch screen, Enter starts a line and focus raises the keyboard. */
const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;

/** Where the user writes. With a null `sessionId`, the first message starts a chat. */
export function Composer({ sessionId }: { sessionId: string | null }) {
  const unsent = unsentIn(sessionId);
  const { text, images } = useValue(unsent);
  const model = useValue(settings)?.model;
  const job = useValue(jobs).get(sessionId ?? "");
  const running = job && "stop" in job ? job : undefined;
  const [saving, setSaving] = useState(false);
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);

  useEffect(() => (sessionId ? show(sessionId) : undefined), [sessionId]);
  // Opening an old chat leaves the focus in the list, for those who are reading.
  useLayoutEffect(() => {
    if ((!sessionId || job) && hasKeyboard()) box.current?.focus();
  }, []);

  async function submit() {
    const message = unsent.get();
    if (running || saving || isBlank(message)) return;
    const chosen = settings.get();
    if (!chosen) return chooseModel();
    setSaving(true);
    unsent.set(nothing);
    try {
      await (sessionId ? send(sessionId, contentOf(message)) : start(chosen, contentOf(message)));
    } catch (error) {
      const since = unsent.get();
      unsent.set({ text: message.text + since.text, images: [...message.images, ...since.images] });
      throw error;
    } finally {
      setSaving(false);
    }
  }

  async function attach(files: File[]) {
    for (const file of files) {
      await act(async () => {
        const image = await readImage(file);
        unsent.set({ ...unsent.get(), images: [...unsent.get().images, image] });
      });
    }
  }

  /** Takes pasted or dropped images, and leaves other files to the page, which imports them. */
  function takeImages(event: Event, data: DataTransfer | null) {
    const files = [...(data?.files ?? [])].filter(({ type }) => type.startsWith("image/"));
    if (files.length === 0 || data?.getData("text/plain")) return; // copied cells come with a picture of them
    event.preventDefault();
    attach(files);
  }

  function onKeyDown(event: KeyboardEvent) {
    // Safari reports the Enter that ends a composition only by this key code.
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === "Escape") running?.stop();
    if (event.key === "Enter" && !event.shiftKey && (hasKeyboard() || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      act(submit);
    }
  }

  return (
    <div class="composer">
      {sessionId && job && "error" in job && (
        <Failure error={job.error} retry={job.retry} dismiss={() => setJob(sessionId)} />
      )}
      <div class="composer-box">
        {images.length > 0 && (
          <ul class="composer-images" aria-label="Attached images">
            {images.map((image) => (
              <li key={image}>
                <img src={image.url} alt={image.name} />
                <IconButton
                  icon={X}
                  label={`Remove ${image.name}`}
                  onClick={() => unsent.set({ text, images: images.filter((other) => other !== image) })}
                />
              </li>
            ))}
          </ul>
        )}
        <textarea
          ref={box}
          rows={1}
          dir="auto"
          aria-label="Message"
          placeholder={sessionId ? "Continue this chat" : "Start a chat"}
          value={text}
          onInput={({ currentTarget }) => unsent.set({ ...unsent.get(), text: currentTarget.value })}
          onKeyDown={onKeyDown}
          onPaste={(event) => takeImages(event, event.clipboardData)}
          onDragOver={(event) =>
            event.dataTransfer?.items[0]?.type.startsWith("image/") && event.preventDefault()
          }
          onDrop={(event) => takeImages(event, event.dataTransfer)}
        />
        <div class="composer-bar">
          <input
            ref={picker}
            type="file"
            accept="image/*"
            multiple
            hidden
            onChange={({ currentTarget }) => {
              attach([...(currentTarget.files ?? [])]);
              currentTarget.value = "";
            }}
          />
          <IconButton icon={ImagePlus} label="Attach an image" onClick={() => picker.current?.click()} />
          <button type="button" class="composer-model" title="Model settings" onClick={chooseModel}>
            <span class="clip">{model ?? "Choose a model"}</span>
            <Icon of={ChevronDown} />
          </button>
          <span class="composer-doing" role="status">
            {running?.doing}
          </span>
          {sessionId && model && !job && !saving && <Unanswered sessionId={sessionId} />}
          <IconButton
            class="icon-button composer-send"
            icon={running ? Square : ArrowUp}
            label={running ? "Stop" : "Send"}
            disabled={!running && isBlank({ text, images })}
            onClick={({ detail }) => {
              if (detail > 1) return; // a double click on Send must not press Stop
              if (hasKeyboard()) box.current?.focus();
              act(running?.stop ?? submit);
            }}
          />
        </div>
      </div>
    </div>
  );
}

async function start({ model, instructions }: Settings, content: unknown): Promise<void> {
  const { id } = await store.createSession({
    source: "chatkeep",
    model,
    system_prompt: instructions || null,
  });
  await send(id, content).catch(async (error) => {
    await store.deleteSession(id, { if_empty: true });
    throw error;
  });
  unsentIn(id).set(unsentIn(null).get()); // whatever has been typed meanwhile
  unsentIn(null).set(nothing);
  if (route.get().page === "new") navigate(chatHref(id), { replace: true });
}

/** Offers a reply to a chat that ends with the user's turn, as one does after a rewind or a failure. */
function Unanswered({ sessionId }: { sessionId: string }) {
  const { value } = useRead(() => store.listMessages(sessionId, { limit: 1 }), [sessionId], {
    session: sessionId,
  });
  if (value?.messages[0]?.role !== "user") return null;
  return (
    <button type="button" class="button quiet small" onClick={() => answer(sessionId)}>
      Get a reply
    </button>
  );
}

function Failure({ error, retry, dismiss }: { error: unknown; retry: () => void; dismiss: () => void }) {
  const said = error instanceof EndpointError && error.said;
  return (
    <div class="notice error composer-failure">
      <div role="alert">
        <p>{reason(error)}</p>
        {said && <q dir="auto">{said}</q>}
      </div>
      <button type="button" class="button small" onClick={retry}>
        Try again
      </button>
      <IconButton icon={X} label="Dismiss" onClick={dismiss} />
    </div>
  );
}
