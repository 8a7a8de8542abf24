import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { KeyView } from "../../api.js";
import { Problem } from "../parts/notices.js";
import { changedSettings, FIELDS, type FormValues, valuesOf, withLabels } from "./key-settings.js";

interface Props {
  /** Without one, the form makes a new key and asks for its client's name. */
  readonly listed?: KeyView;
  /** Rejects with a message that is fit to show. */
  onSubmit(settings: Record<string, unknown>): Promise<KeyView>;
}

export function KeyForm({ listed, onSubmit }: Props): VNode {
  const [saved, setSaved] = useState(() => valuesOf(listed ?? {}));
  const [result, setResult] = useState<{ problem?: string; warning?: string }>();
  const isSending = useRef(false);

  const submit = async (event: SubmitEvent): Promise<void> => {
    event.preventDefault();
    if (isSending.current) return;
    isSending.current = true;
    const typed = [...new FormData(event.currentTarget as HTMLFormElement)];
    const { id, ...values } = Object.fromEntries(typed.map(([name, value]) => [name, String(value).trim()]));
    try {
      const { warning } = await onSubmit({ id, ...changedSettings(saved, values as FormValues) });
      setSaved(values as FormValues);
      setResult({ warning });
    } catch (error) {
      setResult({ problem: withLabels((error as Error).message, values as FormValues) });
    }
    isSending.current = false;
  };
  return (
    <form class="card padded stack" onSubmit={submit} onInput={() => setResult(undefined)}>
      <div class="fields">
        {!listed && <Field name="id" label="Client" hint="Its name in logs and usage" required />}
        {Object.entries(FIELDS).map(([name, [label, hint]]) => (
          <Field key={name} name={name} label={label} hint={hint} value={saved[name as keyof FormValues]} />
        ))}
      </div>
      <Problem message={result?.problem ?? result?.warning} />
      <div class="controls">
        <button type="submit" class="primary">
          {listed ? "Save limits" : "Create key"}
        </button>
        <span aria-live="polite">{result && !result.problem && "Saved."}</span>
      </div>
    </form>
  );
}

function Field(props: { name: string; label: string; hint: string; value?: string; required?: boolean }): VNode {
  const { name, label, hint, value, required } = props;
  return (
    <div class="field">
      <label for={name}>{label}</label>
      <input
        id={name}
        name={name}
        defaultValue={value}
        required={required}
        aria-describedby={`${name}-hint`}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
      <span id={`${name}-hint`} class="muted small">
        {hint}
      </span>
    </div>
  );
}
