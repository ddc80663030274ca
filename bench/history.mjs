// Generated chat history. The same seed gives the same text on every run and host.
import { readFileSync } from "node:fs";

const LONG_SHARE = 0.1;
/** The long session must fit in one request to a Worker. */
const LONG_MOST = 20_000;
const TURNS = 20;
export const CHAT_LENGTH = 40;
const START = 1750000000;

/** The session that holds a tenth of all messages, so that a cost that grows with a transcript shows. */
export const LONG = "long";

/** A word that is in every generated message, and one that is in RARE_COUNT of them. */
export const [COMMON, RARE, RARE_COUNT] = ["the", "quixotic", 5];

/** The second and third most frequent characters of `chinese`. */
export const CHINESE_PAIR = "丁丂";

function seeded(state) {
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Returns a function that makes the nth message of a chat: short questions, longer answers. */
export function messageMaker(seed) {
  const random = seeded(seed);
  const below = (n) => Math.floor(random() * n);
  const letters = "eeeettttaaaoooiiinnnssshhrrddllcumwfgypbvk";
  const spell = (length) => Array.from({ length }, () => letters[below(letters.length)]).join("");
  const vocabulary = Array.from({ length: 20_000 }, (_, rank) => spell(2 + below(2 + Math.log2(rank + 1))));
  // A log-uniform rank gives Zipf's law.
  const word = () => vocabulary[Math.floor(vocabulary.length ** random()) - 1];
  return (n) => {
    const [role, length] = n % 2 ? ["assistant", 40 + below(280)] : ["user", 5 + below(50)];
    return { role, content: `${COMMON} ${Array.from({ length }, word).join(" ")}` };
  };
}

/** Like `messageMaker`, for an agent: a request, four calls of a tool with their JSON results, and an answer. */
export function toolMessageMaker(seed) {
  const prose = messageMaker(seed);
  const random = seeded(seed);
  const hex = () => Math.floor(random() * 2 ** 32).toString(16);
  const match = () => ({ path: `src/${hex()}.js`, line: Math.floor(random() * 900), text: prose(0).content });
  let id;
  return (n) => {
    const step = n % 10;
    if (step === 0 || step === 9) return prose(step);
    if (step % 2 === 0) {
      const matches = Array.from({ length: 1 + Math.floor(random() * 20) }, match);
      return { role: "tool", tool_call_id: id, content: JSON.stringify({ matches }) };
    }
    id = `call_${hex()}`;
    const call = { name: "grep", arguments: JSON.stringify({ pattern: prose(0).content }) };
    return { role: "assistant", content: "", tool_calls: [{ id, type: "function", function: call }] };
  };
}

/** Like `messageMaker`, going round and round the messages of a file of OpenAI chat JSONL. */
export function fileMessageMaker(file) {
  const lines = readFileSync(file, "utf8").trim().split("\n");
  const messages = lines.flatMap((line) => JSON.parse(line).messages);
  let next = 0;
  return () => messages[next++ % messages.length];
}

/** Yields sessions of CHAT_LENGTH messages, each `{ id, title, started_at, messages }`, with `size` messages in all. */
export function* chats(size, message = messageMaker(1)) {
  const rareEvery = Math.floor(size / RARE_COUNT);
  for (let made = 0, n = 0; made < size; n++) {
    const started_at = START + made;
    const messages = Array.from({ length: Math.min(size - made, CHAT_LENGTH) }, (_, i) => {
      const next = { id: ++made, timestamp: START + made, ...message(i) };
      return made % rareEvery === 0 ? { ...next, content: `${next.content} ${RARE}` } : next;
    });
    yield { id: `chat-${n}`, title: `Chat ${n}`, started_at, messages };
  }
}

/** Like `chats`, but the first session is LONG, and the others are shorter. */
export function* history(size, message = messageMaker(1)) {
  let time = START;
  for (let made = 0, n = 0; made < size; n++) {
    const length = Math.min(size - made, n === 0 ? Math.min(Math.ceil(size * LONG_SHARE), LONG_MOST) : TURNS);
    const started_at = time;
    const messages = Array.from({ length }, (_, i) => ({ id: ++made, timestamp: ++time, ...message(i) }));
    for (let i = 0; n === 0 && i < RARE_COUNT; i++) {
      messages[Math.floor((length * i) / RARE_COUNT)].content += ` ${RARE}`;
    }
    yield { id: n === 0 ? LONG : `chat-${n}`, title: `Chat ${n}`, started_at, messages };
  }
}

/** Like `history`, in Chinese characters: 3,000 of them, by Zipf's law, in clauses of twelve. */
export function* chinese(size) {
  const random = seeded(3);
  const character = () => String.fromCodePoint(0x4e00 + Math.floor(3000 ** random()) - 1);
  const clause = () => Array.from({ length: 12 }, character).join("");
  for (let made = 0; made < size; ) {
    const messages = Array.from({ length: Math.min(size - made, TURNS) }, () => ({
      id: ++made,
      timestamp: START - size + made,
      role: "user",
      content: Array.from({ length: 25 }, clause).join("，"),
    }));
    yield { id: `chinese-${made}`, started_at: START - size, messages };
  }
}

/** A session of `history` as a line of a Hermes export holds it. */
export const asHermes = (session) => ({
  ...session,
  source: "cli",
  ended_at: session.messages.at(-1).timestamp,
});
