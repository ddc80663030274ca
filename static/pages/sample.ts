// A small, made-up history that shows each thing that a transcript can hold.
import { store } from "../state.ts";

interface Sample {
  id: string;
  title: string;
  daysAgo: number;
  model?: string;
  pinned?: boolean;
  /** How many turns at the end have been rewound. */
  rewound?: number;
  /** What stands in for the turns up to a number. */
  summary?: { through: number; content: string };
  /** Users and the assistant take turns, unless a turn has a role. `after` is the number of its parent. */
  turns: (string | { after?: number; [key: string]: unknown })[];
}

export const rewoundSample = { id: "sample-sourdough", title: "Sourdough rescue" };

const [llama, qwen, mistral] = ["llama3.3", "qwen3-coder", "mistral-small"];

const sketch = `<svg xmlns="http://www.w3.org/2000/svg" width="320" height="200" viewBox="0 0 160 100">
<path fill="#efe6d2" d="M0 0h160v100H0z"/><circle cx="130" cy="24" r="12" fill="#eab54e"/>
<path d="M80 70V28" stroke="#2f6b4c" stroke-width="2"/><path fill="#c0683f" d="M62 68h36l-5 28H67z"/>
<path fill="#4c9468" d="M80 44Q58 46 54 24q24-2 26 20m0-10q0-20 20-22 2 20-20 22"/>
<path fill="#d5bd4a" d="M80 58q8-18 28-12-8 18-28 12"/></svg>`;

const samples: Sample[] = [
  {
    id: "sample-retry",
    title: "Retrying a flaky request",
    daysAgo: 0.01,
    rewound: 2,
    model: qwen,
    turns: [
      "My uploads fail now and then with a 503. How should I retry them?",
      "Put the call in a loop, and wait a second between tries.",
      {
        after: 0,
        role: "assistant",
        reasoning:
          "A 503 passes, so a retry is right. A fixed pause would bring every client back at the same moment.",
        content: `Double the pause each time, and add **jitter** so that clients don't all return at once:

\`\`\`js
async function retry(send, tries = 5) {
  for (let attempt = 1; ; attempt++) {
    const response = await send();
    if (response.status !== 503 || attempt === tries) return response;
    await sleep(200 * 2 ** attempt * Math.random()); // full jitter
  }
}
\`\`\`

Send an \`Idempotency-Key\` too, so that a repeat never uploads twice.`,
      },
      "Could I just retry forever?",
      "Better not. Give up after a minute or so, and tell the user.",
    ],
  },
  {
    id: "sample-kyoto",
    title: "Three days in Kyoto",
    daysAgo: 5,
    model: llama,
    pinned: true,
    summary: {
      through: 3,
      content:
        "Three days in Kyoto in April, staying near Gion. They like to walk, and start early to avoid crowds.",
    },
    turns: [
      "We have three days in 京都 in April, and we like to walk.",
      "Stay near Gion: much of the east side is within an hour on foot.",
      "We would rather avoid the crowds.",
      "Then start early. Fushimi Inari is quiet before eight.",
      "Put it all in a table, please.",
      `| Day | Morning | Afternoon |
|---|---|---|
| 1 | Fushimi Inari | Tōfuku-ji |
| 2 | Philosopher's Path | Nanzen-ji |
| 3 | Arashiyama | Ōkōchi Sansō |

- Take the train to Arashiyama, since buses fill up.
- Carry cash for the smaller temples.`,
    ],
  },
  {
    ...rewoundSample,
    daysAgo: 1,
    rewound: 2,
    model: llama,
    turns: [
      "My sourdough starter has gone flat and smells of nail polish. Is it dead?",
      "Only hungry. Keep a spoonful, feed it equal weights of flour and water twice a day, and put it somewhere warm.",
    ],
  },
  {
    id: "sample-port",
    title: "Port 5432 is already in use",
    daysAgo: 1.1,
    model: qwen,
    turns: [
      "docker compose says that port 5432 is taken. By what?",
      {
        content: null,
        tool_calls: [
          {
            id: "call",
            type: "function",
            function: { name: "terminal", arguments: '{"command": "lsof -i :5432"}' },
          },
        ],
      },
      {
        role: "tool",
        name: "terminal",
        tool_call_id: "call",
        content: "postgres  812  TCP localhost:5432 (LISTEN)",
      },
      'A local Postgres has it. Map the container to another port:\n\n```yaml\nports:\n  - "5433:5432"\n```',
    ],
  },
  {
    id: "sample-plant",
    title: "Why is this leaf yellow?",
    daysAgo: 3,
    model: mistral,
    turns: [
      {
        content: [
          { type: "image_url", image_url: { url: `data:image/svg+xml;base64,${btoa(sketch)}` } },
          { type: "text", text: "The lowest leaf has turned yellow. Should I worry?" },
        ],
      },
      "One old leaf is normal. If more follow, let the soil dry out between waterings.",
    ],
  },
  {
    id: "sample-tea",
    title: "شاي بالنعناع",
    daysAgo: 9,
    model: mistral,
    turns: [
      "كيف أحضّر الشاي بالنعناع؟",
      "الطريقة سهلة:\n\n1. اغلِ الماء.\n2. أضف الشاي الأخضر والنعناع.\n3. اتركه خمس دقائق، ثم أضف السكر.",
    ],
  },
  {
    id: "sample-letter",
    title: "A note to the landlord",
    daysAgo: 16,
    model: llama,
    turns: [
      "Write two polite lines asking for the boiler to be fixed.",
      "> The boiler has not worked since Monday, and we have no hot water. Could you send someone this week?",
    ],
  },
  { id: "sample-blank", title: "Opened by mistake", daysAgo: 12, turns: [] },
  { id: "sample-unused", title: "Ideas for later", daysAgo: 23, turns: [] },
];

export const sampleIds = samples.map(({ id }) => id);

export async function addSample(): Promise<void> {
  const lines = samples.flatMap(linesOf);
  const end = { type: "end", sessions: samples.length, messages: lines.length - samples.length };
  const file = [{ type: "chatkeep", version: 1 }, ...lines, end]
    .map((line) => `${JSON.stringify(line)}\n`)
    .join("");
  await store.import(file, { restore_deleted: true });
}

/** A sample as the lines of a backup. */
function linesOf({ turns, daysAgo, rewound = 0, summary, ...session }: Sample): object[] {
  const ended_at = Math.round(Date.now() / 1000 - daysAgo * 86_400);
  const started_at = ended_at - 60 * turns.length;
  let role = "";
  const messages = turns.map((turn, n) => {
    const { after = n - 1, ...body } = typeof turn === "string" ? { content: turn } : turn;
    role = "role" in body ? String(body.role) : role === "user" || role === "tool" ? "assistant" : "user";
    const usage = { prompt_tokens: 180 * n, completion_tokens: JSON.stringify(body).length >> 2 };
    return {
      type: "message",
      id: String(n),
      parent_id: after < 0 ? undefined : String(after),
      timestamp: started_at + 60 * n,
      body: { role, ...body, ...(role === "assistant" && { model: session.model, usage }) },
    };
  });
  const head_id = messages[messages.length - 1 - rewound]?.id;
  const header = { type: "session", ...session, source: "sample", started_at, ended_at, head_id };
  if (!summary) return [header, ...messages];
  const through = String(summary.through);
  const body = { role: "system", content: summary.content };
  return [
    { ...header, compactions: [{ id: "compaction", through }] },
    ...messages,
    {
      type: "message",
      id: "summary",
      parent_id: through,
      compaction: "compaction",
      timestamp: ended_at,
      body,
    },
  ];
}
