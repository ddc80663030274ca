// The Markdown table of docs/performance.md, and the targets that it is judged by.

/** Targets hold from this many messages, and growth is counted from it. */
export const BASE_SIZE = 20_000;
const GROWTH_SIZE = 1_000_000;
const MAIN = /^(import|append|append-indexed|append-50|load|list|list-deep|search-.*)$/;
const FLAT = /^(append|load|list|search-rare)$/;
const UNITS = { storage: ", MB", memory: ", MB", "module-memory": ", MB" };

const quantile = (sorted, q) => sorted[Math.ceil(q * sorted.length) - 1];
const digits = (n) => (n >= 100 ? Math.round(n).toLocaleString("en") : n.toPrecision(n >= 1 ? 3 : 2));
const verdict = (ratio, met) => `${digits(ratio)}x${met === undefined ? "" : met ? " met" : " **missed**"}`;
const line = (cells) => `| ${cells.join(" | ")} |`;

function cell(sorted) {
  const median = digits(quantile(sorted, 0.5));
  return sorted.length === 1 ? median : `${median} (${digits(quantile(sorted, 0.99))})`;
}

export const HEAD = [
  line([
    "Host",
    "Messages",
    "Operation",
    "chatkeep",
    "Peers",
    "Floor",
    "Best peer ÷ chatkeep",
    "chatkeep ÷ floor",
    "Other",
  ]),
  line(["---", "---", "---", "--:", "---", "--:", "--:", "--:", "---"]),
].join("\n");

/** chatkeep's medians on the generated history of BASE_SIZE. */
const bases = new Map();

export function formatRow(host, history, { operation, figures, textBytes }) {
  const { chatkeep, floor, ...peers } = figures;
  const ours = quantile(chatkeep, 0.5);
  const judged = history.size >= BASE_SIZE && host !== "encrypted";
  const main = judged && MAIN.test(operation);

  const lead = Math.min(...Object.values(peers).map((sorted) => quantile(sorted, 0.5))) / ours;
  const leadWanted = main || (judged && operation === "storage" && host === "workerd");
  const cost = floor && ours / quantile(floor, 0.5);
  const costAllowed = main ? 1.5 : judged && operation === "cold-list" && peers.SQLite ? 1.25 : undefined;

  const other = [];
  const limit = (most, unit) => `${ours <= most ? "met" : "**missed**"}: at most ${most} ${unit}`;
  if (operation.startsWith("billed")) other.push(limit(5, "rows"));
  if (host === "encrypted" && /^(append|load|search-.*)$/.test(operation)) other.push(limit(16, "ms"));
  if (operation === "module-memory") other.push(limit(150, "MB"));
  if (operation === "wake") other.push(limit(50, "ms"));
  if (operation === "storage") other.push(`${digits((ours * 1e6) / textBytes)}x its text`);
  if (operation === "cold-search" && peers.Dexie) {
    const ratio = quantile(peers.Dexie, 0.5) / ours;
    other.push(`Dexie ${verdict(ratio, judged ? ratio >= 10 : undefined)}`);
  }
  const key = `${host} ${operation}`;
  if (history.generated && history.size === BASE_SIZE) bases.set(key, ours);
  else if (history.generated && FLAT.test(operation) && bases.has(key)) {
    const growth = ours / bases.get(key);
    other.push(`growth ${verdict(growth, history.size >= GROWTH_SIZE ? growth <= 2 : undefined)}`);
  }

  return line([
    host,
    history.name,
    operation + (UNITS[operation] ?? ""),
    cell(chatkeep),
    Object.entries(peers)
      .map(([name, sorted]) => `${name} ${cell(sorted)}`)
      .join("; "),
    floor ? cell(floor) : "",
    lead < Infinity ? verdict(lead, leadWanted ? lead >= 2 : undefined) : "",
    floor ? verdict(cost, costAllowed && cost <= costAllowed) : "",
    other.join("; "),
  ]);
}
