// A Markdown table for each host, and the targets that it is judged by.

/** Targets hold from this many messages. */
export const BASE_SIZE = 20_000;
const UNITS = { storage: ", MB", memory: ", MB", "module-memory": ", MB" };

/** For each host and peer, the least that the peer's time should be, as a multiple of chatkeep's. */
const TARGETS = {
  chromium: {
    Dexie: { import: 4, load: 2, search: 2, append: 2 },
    SQLite: { import: 1.5, "cold-list": 1 / 1.3 },
  },
  workerd: {
    Agents: {
      import: 2,
      load: 2,
      search: 2,
      "append-50": 2,
      append: 1,
      list: 1,
      stream: 1,
      rewind: 1,
      sweep: 1,
    },
  },
  node: { SQLite: { import: 1, search: 1, append: 1, load: 0.3 } },
};

const mean = (samples) => samples.reduce((sum, n) => sum + n) / samples.length;
const digits = (n) => (n >= 100 ? Math.round(n).toLocaleString("en") : n.toPrecision(n >= 1 ? 3 : 2));
const line = (cells) => `| ${cells.join(" | ")} |`;

export function formatHead(host, history, names) {
  const rule = line(["---", ...names.map(() => "--:")]);
  return `\n## ${host}, ${history.name} messages\n\n${line(["", ...names])}\n${rule}`;
}

export function formatRow(host, history, names, { operation, figures }) {
  const ours = mean(figures.chatkeep);
  const cells = names.slice(1).map((name) => {
    if (!figures[name]) return "";
    const ratio = mean(figures[name]) / ours;
    const target = history.size >= BASE_SIZE && TARGETS[host]?.[name]?.[operation];
    const verdict = target ? `, ${ratio >= target ? "met" : "**missed**"} ${+target.toFixed(2)}x` : "";
    return `${digits(mean(figures[name]))} (${ratio.toPrecision(2)}x${verdict})`;
  });
  return line([operation + (UNITS[operation] ?? ""), digits(ours), ...cells]);
}
