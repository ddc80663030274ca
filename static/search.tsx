import type { SearchHit } from "chatkeep";
import { usePages } from "./state.ts";
import { when } from "./text.ts";

interface Props {
  typed: string;
  onChoose(sessionId: string): void;
}

/** Treats a word that is still being typed as a prefix. */
function queryFor(typed: string): string {
  const unfinished = /(^|\s)(?!-|OR$)[^\s"]*[\p{L}\p{N}]$/u.test(typed) && typed.split('"').length % 2 === 1;
  return unfinished ? `${typed}*` : typed;
}

export function SearchResults({ typed, onChoose }: Props) {
  const { pages, more } = usePages((store, cursor) => store.search(queryFor(typed), { cursor }), typed);
  if (!pages) return null;
  const hits = pages.flatMap((page) => page.results);
  if (hits.length === 0) return <p class="hint">Nothing found.</p>;
  return (
    <>
      <ul aria-label="Results">
        {hits.map((hit) => (
          <li key={JSON.stringify([hit.session_id, hit.message_id])}>
            <button type="button" onClick={() => onChoose(hit.session_id)}>
              <span class="summary">
                <strong dir="auto">{hit.title || hit.session_id}</strong>
                <Snippet hit={hit} />
                <span class="quiet">
                  {hit.role ?? "title"} · {when(hit.timestamp)}{" "}
                  {hit.state && hit.state !== "live" && <mark>{hit.state}</mark>}
                </span>
              </span>
            </button>
          </li>
        ))}
      </ul>
      {more && (
        <button type="button" onClick={more}>
          Show more
        </button>
      )}
    </>
  );
}

function Snippet({ hit: { snippet, matches } }: { hit: SearchHit }) {
  const cuts = [0, ...matches.flat()];
  const pieces = cuts.map((start, i) => snippet.slice(start, cuts[i + 1]));
  return (
    <span class="snippet" dir="auto">
      {pieces.map((piece, i) => (i % 2 ? <b key={cuts[i]}>{piece}</b> : piece))}
    </span>
  );
}
