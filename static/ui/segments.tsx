/** A choice of one among a few. `options` maps each value to its label. */
export function Segments<Option extends string>(props: {
  label: string;
  options: Record<Option, string>;
  value: Option;
  onChange: (value: Option) => void;
}) {
  return (
    <fieldset class="segments" aria-label={props.label}>
      {(Object.keys(props.options) as Option[]).map((option) => (
        <button
          key={option}
          type="button"
          aria-pressed={option === props.value}
          onClick={() => props.onChange(option)}
        >
          {props.options[option]}
        </button>
      ))}
    </fieldset>
  );
}
