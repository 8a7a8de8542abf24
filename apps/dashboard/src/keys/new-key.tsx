import { clientSettings } from "@turnpike/core/client-settings";
import type { VNode } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { KeyView } from "../../api.js";
import { AdminContext } from "../admin-client.js";
import { Copyable } from "../parts/copyable.js";
import { Problem } from "../parts/notices.js";
import { linkTo } from "../route.js";
import { KeyForm } from "./key-form.js";

type CreatedKey = KeyView & { readonly key: string };

export function NewKey(): VNode {
  const call = useContext(AdminContext);
  // In memory alone, so that neither the URL nor a reload shows the key again.
  const [created, setCreated] = useState<CreatedKey>();
  const create = async (body: object): Promise<KeyView> => {
    const reply = await call<CreatedKey>("keys", { method: "POST", body });
    setCreated(reply);
    return reply;
  };
  return (
    <section aria-label="New key">
      <header>
        <h2>New key</h2>
      </header>
      {created ? <ShownOnce created={created} /> : <KeyForm onSubmit={create} />}
    </section>
  );
}

function ShownOnce({ created: { id, key, fingerprint, warning } }: { created: CreatedKey }): VNode {
  const [address, setAddress] = useState(new URL("..", location.href).href.replace(/\/$/, ""));
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  return (
    <div class="card padded stack">
      <h3 ref={heading} tabIndex={-1}>
        The key of {id}. Copy it now: it is shown only this once.
      </h3>
      <Copyable label="the key" text={key} />
      <Problem message={warning} />
      <div class="field">
        <label for="address">Gateway address</label>
        <input id="address" value={address} onInput={(event) => setAddress(event.currentTarget.value)} />
        <span class="muted small">Change it if clients use another address than this page does</span>
      </div>
      {clientSettings(address.trim().replace(/(\/v1)?\/*$/, ""), key).map(({ client, advice, text }) => (
        <div key={client} class="snippet">
          <h3>{advice}</h3>
          <Copyable label={`the settings for ${client}`} text={text} />
        </div>
      ))}
      <a href={linkTo(`keys/${fingerprint}`)}>Done</a>
    </div>
  );
}
