// Asks the store for what the search box and the filters say.
import type { RecallResult, SearchFilters, SearchHit, SearchOptions, SearchPage } from "chatkeep";
import { store } from "../state.ts";
import { type Filter, listOptions } from "./filter.ts";
import { midnight } from "./rows.ts";

export const speakers = new Map([
  ["user", "You"],
  ["assistant", "Assistant"],
  ["tool", "Tool"],
  ["system", "System"],
]);

/** Reading goes on until the hits are of so many chats, or so many pages have been read. One chat can fill a page. */
const [pageSize, enoughChats, mostPages] = [40, 8, 4];
const mostClosest = 12;

export interface Found extends SearchPage {
  /** Nothing has all the words, and the results are recall's. */
  closest?: boolean;
}

export function searchFilters(filter: Filter): SearchFilters {
  const { chat, role, date, from, to } = filter;
  const times =
    date === "range"
      ? { after: from ? startOf(from) : undefined, before: to ? startOf(to, 1) : undefined }
      : { after: date ? midnight(Number(date) - 1) : undefined };
  return { ...(chat ? { session_id: chat } : listOptions(filter)), role, ...times };
}

/** The start of a day that a date field gave, or of one so many days later, in Unix seconds. */
export function startOf(day: string, later = 0): number {
  const [year, month, date] = day.split("-").map(Number);
  return new Date(year, month - 1, date + later).getTime() / 1000;
}

export async function find(typed: string, options: SearchOptions): Promise<Found> {
  const { cursor, sort, ...filters } = options;
  const read = (q: string, cursor?: string | null) =>
    store.search(q, { ...options, limit: pageSize, cursor });
  let q = asPrefix(typed);
  let page = await read(q, cursor);
  // A prefix has no other forms and is never respelt, so a query that finds nothing with one is tried as typed.
  if (page.results.length === 0 && q !== typed) {
    const suggestion = page.suggestion?.replace(/\*$/, "");
    q = typed;
    page = { suggestion, ...(await read(q, cursor)) };
  }
  if (page.results.length === 0 && !cursor)
    return { ...page, results: await closest(typed, filters), closest: true };

  const tooFewChats = () => !filters.session_id && byChat(page.results).length < enoughChats;
  for (let pages = 1; pages < mostPages && page.next_cursor && tooFewChats(); pages++) {
    const next = await read(q, page.next_cursor);
    page = { ...next, results: [...page.results, ...next.results] };
  }
  return page;
}

/** Treats a word that is still being typed as a prefix. One letter would match most of the index, slowly. */
export function asPrefix(typed: string): string {
  const word = typed.split(/\s/).at(-1) ?? "";
  const unfinished = /[\p{L}\p{M}\p{N}]{2}$/u.test(word) && !/^(-[^-]|OR$)/.test(word);
  return unfinished ? `${typed}*` : typed;
}

/** Each chat's hits, in the order of the chats' first hits. */
export function byChat(hits: SearchHit[]): SearchHit[][] {
  const groups = new Map<string, SearchHit[]>();
  for (const hit of hits) {
    const group = groups.get(hit.session_id) ?? [];
    groups.set(hit.session_id, group);
    group.push(hit);
  }
  return [...groups.values()];
}

async function closest(typed: string, filters: SearchFilters): Promise<SearchHit[]> {
  // Recall has no operators, and would bring just what the user has asked to leave out.
  if (/(^|\s)-[^-\s]/.test(typed)) return [];
  const { results } = await store.recall(typed, { ...filters, limit: mostClosest });
  return results.map((result) => asHit(result, typed));
}

/** Recall does not say what matched, so the query's words are marked where they stand as typed. */
function asHit(result: RecallResult, typed: string): SearchHit {
  const words = typed.match(/[\p{L}\p{M}\p{N}]{4,}/gu);
  const found = words ? [...result.text.matchAll(new RegExp(words.join("|"), "giu"))] : [];
  return { ...result, snippet: result.text, matches: found.map((at) => [at.index, at.index + at[0].length]) };
}
