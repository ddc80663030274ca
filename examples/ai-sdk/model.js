import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { convertToModelMessages, streamText, toUIMessageStream } from "ai";

/** Talks to the OpenAI-compatible endpoint that the user has named. An app with a server needs none of this. */
export const transport = {
  async sendMessages({ messages, abortSignal }) {
    const { baseURL, model, apiKey } = JSON.parse(sessionStorage.model ?? "{}");
    if (!baseURL) throw new Error("Name a model under Model first.");
    const { stream } = streamText({
      model: createOpenAICompatible({ name: "model", baseURL, apiKey })(model),
      // A tool call that was cut off stays in the history, and out of the request.
      messages: await convertToModelMessages(messages, { ignoreIncompleteToolCalls: true }),
      allowSystemInMessages: true,
      abortSignal,
    });
    return toUIMessageStream({ stream, onError: String });
  },
  reconnectToStream: async () => null,
};
