import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Accounts } from "./accounts/accounts.js";
import { AdminContext, adminClient } from "./admin-client.js";
import { Traffic } from "./charts/traffic.js";
import { Brand } from "./parts/brand.js";
import { SignIn } from "./sign-in.js";
import { Turns } from "./turns/turns.js";
import { Usage } from "./usage.js";

// The key lasts as long as the tab. Gateways under different prefixes of one origin each have their own.
const KEY_ITEM = `turnpike-admin-key:${location.pathname}`;
const SECTIONS = ["Traffic", "Accounts", "Turns", "Usage"];

export function App(): VNode {
  const [key, setKey] = useState(sessionStorage.getItem(KEY_ITEM));
  const [notice, setNotice] = useState<string>();

  const signIn = (accepted: string): void => {
    sessionStorage.setItem(KEY_ITEM, accepted);
    setKey(accepted);
  };
  const signOut = (why?: string): void => {
    sessionStorage.removeItem(KEY_ITEM);
    setNotice(why);
    setKey(null);
  };
  const client = useMemo(
    () => key && adminClient(key, () => signOut("The gateway no longer accepts that key. Sign in again.")),
    [key],
  );

  if (!client) return <SignIn notice={notice} onAccepted={signIn} />;
  return (
    <AdminContext.Provider value={client}>
      <header class="top">
        <Brand />
        <nav aria-label="Sections">
          {SECTIONS.map((name) => (
            <a key={name} href={`#${name.toLowerCase()}`}>
              {name}
            </a>
          ))}
        </nav>
        <button type="button" onClick={() => signOut()}>
          Sign out
        </button>
      </header>
      <main class="sections">
        <Traffic />
        <Accounts />
        <Turns />
        <Usage />
      </main>
    </AdminContext.Provider>
  );
}
