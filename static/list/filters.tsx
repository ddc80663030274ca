import type { ListOptions } from "chatkeep";
import { store, useRead } from "../state.ts";
import { figure, sourceName } from "../text.ts";
import { Segments } from "../ui/segments.tsx";

export function Filters({
  filter,
  onChange,
}: {
  filter: ListOptions;
  onChange: (filter: ListOptions) => void;
}) {
  const stats = useRead(() => store.stats(), [], { pause: 2000 }).value;
  const choice = (name: "source" | "model", label: string, counts: Record<string, number> = {}) => (
    <select
      class="input"
      aria-label={label}
      value={filter[name] ?? ""}
      onChange={(event) => onChange({ ...filter, [name]: event.currentTarget.value || undefined })}
    >
      <option value="">Any {name}</option>
      {Object.entries({ [filter[name] ?? ""]: 0, ...counts })
        .filter(([value]) => value)
        .sort(([, a], [, b]) => b - a)
        .map(([value, count]) => (
          <option key={value} value={value}>
            {name === "source" ? sourceName(value) : value} ({figure(count)})
          </option>
        ))}
    </select>
  );
  return (
    <div class="filters">
      <Segments
        label="Shelf"
        options={{ exclude: "Active", only: "Archived", include: "All" }}
        value={filter.archived ?? "exclude"}
        onChange={(archived) =>
          onChange({ ...filter, archived: archived === "exclude" ? undefined : archived })
        }
      />
      {choice("source", "Source", stats?.by_source)}
      {choice("model", "Model", stats?.by_model)}
    </div>
  );
}
