import { useChat } from "@ai-sdk/react";
import { open } from "chatkeep";
import { loadChat } from "chatkeep/ai-sdk";
import { StrictMode, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { transport } from "./model.js";

const id = new URLSearchParams(location.search).get("chat") ?? crypto.randomUUID();
history.replaceState(null, "", `?${new URLSearchParams({ chat: id })}`);

const store = await open();
const chat = await loadChat(store, id);

const textOf = ({ parts }) => parts.map((part) => (part.type === "text" ? part.text : "")).join("");

function Chat() {
  const { messages, status, error, sendMessage, regenerate, stop } = useChat({
    id,
    messages: chat.messages,
    transport,
  });
  const [notice, setNotice] = useState("");
  useEffect(() => {
    chat.save(messages, { status }).then(
      ({ stale }) => setNotice(stale ? "This chat has changed in another tab. Reload to see it." : ""),
      (failure) => setNotice(`Not saved: ${failure.message}`),
    );
  }, [messages, status]);

  const busy = status === "submitted" || status === "streaming";
  const edit = (message) => {
    const text = prompt("Edit your message", textOf(message));
    if (text) sendMessage({ text, messageId: message.id });
  };
  return (
    <main>
      {messages.map((message) => (
        <article key={message.id} className={message.role}>
          <p>{textOf(message)}</p>
          {message.role === "user" && (
            <button type="button" disabled={busy} onClick={() => edit(message)}>
              Edit
            </button>
          )}
          {message.role === "assistant" && (
            <button type="button" disabled={busy} onClick={() => regenerate({ messageId: message.id })}>
              Regenerate
            </button>
          )}
        </article>
      ))}
      <p role="alert">{notice || error?.message}</p>
      <form action={(form) => void sendMessage({ text: form.get("text") })}>
        <input name="text" aria-label="Message" required autoComplete="off" />
        <button type="submit" disabled={busy}>
          Send
        </button>
        <button type="button" disabled={!busy} onClick={stop}>
          Stop
        </button>
      </form>
    </main>
  );
}

async function find(query) {
  if (!query.trim()) {
    const { sessions } = await store.listSessions();
    return sessions.map(({ id, title, preview }) => ({ key: id, chat: id, text: title ?? preview }));
  }
  const { results } = await store.search(query);
  return results.map((hit, key) => ({ key, chat: hit.session_id, text: hit.snippet }));
}

function Sidebar() {
  const [query, setQuery] = useState("");
  const [links, setLinks] = useState([]);
  useEffect(() => store.subscribe(() => find(query).then(setLinks)), [query]);
  return (
    <nav>
      <a href="./">New chat</a>
      <input
        type="search"
        placeholder="Search"
        aria-label="Search"
        onChange={(event) => setQuery(event.target.value)}
      />
      {links.map(({ key, chat, text }) => (
        <a key={key} href={`?${new URLSearchParams({ chat })}`}>
          {text}
        </a>
      ))}
      <ModelSettings />
    </nav>
  );
}

function ModelSettings() {
  const saved = JSON.parse(sessionStorage.model ?? "{}");
  const keep = ({ currentTarget }) => {
    sessionStorage.model = JSON.stringify(Object.fromEntries(new FormData(currentTarget)));
  };
  return (
    <details open={!saved.baseURL}>
      <summary>Model</summary>
      <form onChange={keep}>
        <input
          name="baseURL"
          aria-label="Address"
          placeholder="Address, ending in /v1"
          defaultValue={saved.baseURL}
        />
        <input name="model" aria-label="Model name" placeholder="Model name" defaultValue={saved.model} />
        <input
          name="apiKey"
          aria-label="Key"
          placeholder="Key, if it needs one"
          type="password"
          defaultValue={saved.apiKey}
        />
      </form>
    </details>
  );
}

createRoot(document.getElementById("app")).render(
  <StrictMode>
    <Sidebar />
    <Chat />
  </StrictMode>,
);
