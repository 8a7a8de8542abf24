import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { adminClient } from "./admin-client.js";
import { Brand } from "./parts/brand.js";
import { Problem } from "./parts/notices.js";

const REFUSED = "That is not the admin key. A client key does not work here.";

interface Props {
  /** Why the last key stopped working. */
  readonly notice: string | undefined;
  onAccepted(key: string): void;
}

export function SignIn({ notice, onAccepted }: Props): VNode {
  const [problem, setProblem] = useState(notice);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);

  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const key = input.current?.value.trim() ?? "";
    // What cannot be put in a header would look like a gateway that is down.
    let refused = !/^[ -~]+$/.test(key);
    try {
      await adminClient(key, () => {
        refused = true;
      })("health");
      onAccepted(key);
    } catch (error) {
      setProblem(refused ? REFUSED : (error as Error).message);
      input.current?.select();
    }
  };

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <Brand />
        <p class="muted">Accounts, turns and usage, as they happen.</p>
        <label for="key">Admin key</label>
        <input id="key" ref={input} type="password" autocomplete="current-password" required />
        <Problem message={problem} />
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="muted small">
          It is <code>admin.key</code> in the config, or the key that the first start printed. Only this tab keeps it.
        </p>
      </form>
    </main>
  );
}
