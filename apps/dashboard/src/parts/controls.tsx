import type { VNode } from "preact";
import { useId } from "preact/hooks";

interface Control<Value> {
  readonly label: string;
  readonly value: Value;
  onChange(value: Value): void;
}

/** A row of choices. They are real radio buttons, so the arrow keys move between them. */
export function Choice<Value extends string>(
  props: Control<NoInfer<Value>> & { options: Record<Value, string> },
): VNode {
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={props.label}>
      {(Object.keys(props.options) as Value[]).map((value) => (
        <label key={value}>
          <input type="radio" name={name} checked={value === props.value} onChange={() => props.onChange(value)} />
          {props.options[value]}
        </label>
      ))}
    </div>
  );
}

export function Search({ label, value, onChange }: Control<string>): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}
