import { reason, sentence } from "../text.ts";

/** Shows an error, if there is one. */
export function Problem({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <p class="notice error" role="alert">
      {sentence(reason(error))}
    </p>
  );
}
