import type { VNode } from "preact";
import { useId } from "preact/hooks";
import { setParameters } from "../route.js";

/** A control that shows one parameter of the URL, and changes it. */
interface Control<Value> {
  readonly label: string;
  readonly parameter: string;
  readonly value: Value;
}

/** A row of choices. They are real radio buttons, so the arrow keys move between them. */
export function Choice<Value extends string>(
  props: Control<NoInfer<Value> | undefined> & { options: Record<Value, string>; clears?: readonly string[] },
): VNode {
  const name = useId();
  const cleared = Object.fromEntries(props.clears?.map((parameter) => [parameter, undefined]) ?? []);
  return (
    <div class="choice" role="radiogroup" aria-label={props.label}>
      {(Object.keys(props.options) as Value[]).map((value) => (
        <label key={value}>
          <input
            type="radio"
            name={name}
            checked={value === props.value}
            onChange={() => setParameters({ ...cleared, [props.parameter]: value })}
          />
          {props.options[value]}
        </label>
      ))}
    </div>
  );
}

export function Search({ label, parameter, value }: Control<string>): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      value={value}
      // Back undoes a whole search, not one letter.
      onInput={(event) =>
        setParameters({ [parameter]: event.currentTarget.value }, value ? "replaceState" : "pushState")
      }
    />
  );
}

interface ButtonProps {
  readonly children: string;
  /** What it acts on, for a reader that does not see its row. */
  readonly subject?: string;
  readonly enabled?: boolean;
  readonly class?: string;
  onPress(): void;
}

/** A double click presses it once. When it is not enabled it keeps the keyboard's focus, which `disabled` would drop. */
export function ActionButton({ children, subject, enabled = true, onPress, ...rest }: ButtonProps): VNode {
  return (
    <button
      {...rest}
      type="button"
      aria-label={subject && `${children} ${subject}`}
      aria-disabled={!enabled}
      onClick={({ detail: clicks }) => enabled && clicks < 2 && onPress()}
    >
      {children}
    </button>
  );
}
