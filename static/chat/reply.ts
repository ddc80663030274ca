// Turns the pieces of a streamed reply into changes to a draft.
import type { DraftWriter } from "chatkeep";
import type { CallDelta, Piece } from "./endpoint.ts";

/** The draft starts with the first piece that says something, so a failed request leaves no empty message. */
export class Reply {
  readonly #draft: DraftWriter;
  /** The tool calls so far, as the endpoint tells them apart. */
  readonly #calls: { index?: number; id?: string }[] = [];
  readonly #onStart?: () => void;
  #model: string;
  #usage?: object;
  #finishReason?: string;
  #started = false;

  constructor(draft: DraftWriter, model: string, onStart?: () => void) {
    this.#draft = draft;
    this.#onStart = onStart;
    this.#model = model;
  }

  get started(): boolean {
    return this.#started;
  }

  add({ text, reasoning, calls, model, usage, finishReason }: Piece): void {
    this.#model = model || this.#model;
    this.#usage = usage ?? this.#usage;
    this.#finishReason = finishReason ?? this.#finishReason;
    if (!this.#started && (text || reasoning || calls.length > 0)) {
      this.#started = true;
      this.#draft.set("/content", "");
      this.#draft.set("/model", this.#model);
      this.#onStart?.();
    }
    if (reasoning) this.#draft.append(reasoning, "/reasoning");
    if (text) this.#draft.append(text);
    for (const call of calls) this.#addToCall(call);
  }

  /** Notes how the reply ended. `otherwise` is the reason if the endpoint gave none. */
  end(otherwise: "stop" | "stopped" | "error"): void {
    this.#draft.set("/finish_reason", this.#finishReason ?? otherwise);
    if (this.#usage) this.#draft.set("/usage", this.#usage);
  }

  #addToCall({ index, id, function: called }: CallDelta): void {
    const { name, arguments: input } = called ?? {};
    // Some servers give every call the same index, or none, and only its id says that it is a new one.
    let place = this.#calls.findLastIndex((call) => call.index === index && (!id || call.id === id));
    if (place < 0) {
      place = this.#calls.push({ index, id }) - 1;
      this.#draft.set(`/tool_calls/${place}`, {
        id,
        type: "function",
        function: { name: "", arguments: "" },
      });
    }
    if (name) this.#draft.set(`/tool_calls/${place}/function/name`, name);
    if (input) this.#draft.append(input, `/tool_calls/${place}/function/arguments`);
  }
}
