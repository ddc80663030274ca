import { unavailable } from "../../wasm/error.ts";

/**
 * Throws unless this Node can keep a store. `engines` in package.json says the same.
 *
 * A Linux distribution may give Node an older SQLite than it ships with. Before 3.51.3, two processes that write
 * to one file could damage it: https://sqlite.org/wal.html#walresetbug.
 */
export function requireRecentNode({ node, sqlite }: Record<string, string | undefined>): void {
  const recent = atLeast(node, "24.15.0") || (node?.startsWith("22.") && atLeast(node, "22.22.3"));
  if (recent && atLeast(sqlite, "3.51.3")) return;
  throw unavailable(
    "chatkeep needs Node 24.15 or later (or 22.22.3), with SQLite 3.51.3 or later; " +
      `this is Node ${node} with ${sqlite ? `SQLite ${sqlite}` : "no SQLite"}. Install one from https://nodejs.org/`,
  );
}

function atLeast(version: string | undefined, least: string): boolean {
  const [has, needs] = [version ?? "0", least].map((text) =>
    text.split(".").map((part) => Number.parseInt(part, 10)),
  );
  const differs = needs.findIndex((part, i) => part !== has[i]);
  return differs < 0 || has[differs] > needs[differs];
}
