import type { DraftWriter } from "../draft.ts";

const isTree = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;

/** Whether a value can be reached from another without taking a key or an element away. */
export function onlyGrows(before: object, after: object): boolean {
  return Array.isArray(before) === Array.isArray(after) && Object.keys(before).every((key) => key in after);
}

/** Writes the difference between two JSON values to a draft, so that a token costs its own size. */
export function writeChanges(draft: DraftWriter, before: unknown, after: unknown, path = ""): void {
  if (before === after) return;
  if (typeof before === "string" && typeof after === "string" && after.startsWith(before)) {
    draft.append(after.slice(before.length), path);
  } else if (isTree(before) && isTree(after) && onlyGrows(before, after)) {
    for (const [key, value] of Object.entries(after)) {
      writeChanges(draft, before[key], value, `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`);
    }
  } else {
    draft.set(path, after);
  }
}
