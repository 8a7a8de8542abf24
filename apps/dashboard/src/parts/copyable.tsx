import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";

/** Text to paste elsewhere, such as an id, with a button that copies it. */
export function Copyable({ label, text }: { label: string; text: string }): VNode {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState(false);
  const copy = (): void => {
    // `navigator.clipboard` needs HTTPS, which an admin port on a private network often lacks.
    getSelection()?.selectAllChildren(code.current as HTMLElement);
    setCopied(document.execCommand("copy"));
  };
  return (
    <span class="copyable">
      <code ref={code}>{text}</code>
      <button type="button" class="small" aria-label={`Copy ${label}`} onClick={copy} onBlur={() => setCopied(false)}>
        {copied ? "Copied" : "Copy"}
      </button>
    </span>
  );
}
