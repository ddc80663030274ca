// A made-up Hermes export that holds every row, in the form that Hermes's backups have.

const LIVE = { active: 1, compacted: 0 };
const REWOUND = { active: 0, compacted: 0 };
const COMPACTED = { active: 0, compacted: 1 };
const START = 1750000000;

export function hermesSessions() {
  let rowId = 0;
  const session = (id, fields, ...rows) => ({
    id,
    source: "desktop",
    model: "example/model",
    title: null,
    started_at: START + rowId,
    ended_at: START + 100,
    end_reason: "ws_orphan_reap",
    message_count: rows.filter(([, , flags]) => flags.active).length,
    archived: 0,
    pinned: 0,
    ...fields,
    messages: rows.map(([role, content, flags]) => {
      rowId++;
      return { id: rowId, session_id: id, role, content, timestamp: START + rowId, ...flags };
    }),
  });
  return [
    session(
      "rewound",
      { title: "Sourdough starter" },
      ["user", "Why is my starter flat?", REWOUND],
      ["assistant", "It is probably too cold.", REWOUND],
    ),
    session(
      "compacted",
      {},
      ["user", "Plan three days in 京都.", COMPACTED],
      ["assistant", "Begin at Fushimi Inari.", COMPACTED],
    ),
    session(
      "continued",
      { title: "Port clash", pinned: 1, ended_at: null, end_reason: null, message_count: 99 },
      ["user", "Port 80 is taken.", COMPACTED],
      ["assistant", "Something else is listening.", COMPACTED],
      ["user", "[CONTEXT SUMMARY]: port 80 is in use.", LIVE],
      ["assistant", "Stop nginx.", REWOUND],
      ["assistant", "Use <b>8080</b> instead.", { active: null, compacted: 0 }],
    ),
    session("blank", { title: "Opened by mistake", end_reason: "cli_close", message_count: 3 }),
    session("blank-open", { ended_at: null, end_reason: null }),
  ];
}

export const jsonl = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
