import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { AdminContext, adminClient } from "./admin-client.js";
import { SignIn } from "./sign-in.js";
import { Views } from "./views.js";

// The key lasts as long as the tab. Gateways under different prefixes of one origin each have their own.
const KEY_ITEM = `turnpike-admin-key:${location.pathname}`;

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
      <Views onSignOut={() => signOut()} />
    </AdminContext.Provider>
  );
}
