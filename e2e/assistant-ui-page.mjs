// A page with assistant-ui's runtimes and nothing drawn. The model answers "answer N".
import { useChatRuntime } from "@assistant-ui/ai-sdk";
import { AssistantRuntimeProvider, useLocalRuntime, useRemoteThreadListRuntime } from "@assistant-ui/react";
import { open } from "chatkeep";
import { threadHistoryAdapter, threadListAdapter } from "chatkeep/assistant-ui";
import { createElement, StrictMode } from "react";
import { createRoot } from "react-dom/client";

function answer() {
  sessionStorage.answers = Number(sessionStorage.answers ?? 0) + 1;
  return `answer ${sessionStorage.answers}`;
}

const streamOf = (chunks) =>
  new ReadableStream({
    start(stream) {
      for (const chunk of chunks) stream.enqueue(chunk);
      stream.close();
    },
  });

const model = { run: async () => ({ content: [{ type: "text", text: answer() }] }) };
const transport = {
  sendMessages: async () =>
    streamOf([
      { type: "start" },
      { type: "text-start", id: "t" },
      { type: "text-delta", id: "t", delta: answer() },
      { type: "text-end", id: "t" },
      { type: "finish" },
    ]),
  reconnectToStream: async () => null,
};
const hooks = {
  local: function useLocal() {
    return useLocalRuntime(model);
  },
  "ai-sdk": function useSdk() {
    return useChatRuntime({ transport });
  },
};

function App({ onRuntime, ...options }) {
  const runtime = useRemoteThreadListRuntime(options);
  onRuntime(runtime);
  return createElement(AssistantRuntimeProvider, { runtime });
}

export async function start(name, kind) {
  const store = await open(name);
  const adapter = threadListAdapter(store);
  const runtime = await new Promise((onRuntime) => {
    const app = createElement(App, { adapter, runtimeHook: hooks[kind], onRuntime });
    createRoot(document.body).render(createElement(StrictMode, null, app));
  });
  await runtime.threads.getLoadThreadsPromise();
  const shown = () =>
    runtime.thread.getState().messages.map((_, i) => {
      const { content, branchNumber, branchCount, metadata } = runtime.thread.getMessageByIndex(i).getState();
      const feedback = metadata.submittedFeedback?.type ?? "";
      return `${content.map(({ text }) => text)} ${branchNumber}/${branchCount} ${feedback}`.trim();
    });
  const at = (i) => runtime.thread.getMessageByIndex(i);
  Object.assign(globalThis, { store, runtime, shown, at, threadHistoryAdapter });
}
