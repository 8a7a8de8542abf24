import type { VNode } from "preact";
import { useContext, useRef } from "preact/hooks";
import type { KeyView } from "../../api.js";
import { AdminContext } from "../admin-client.js";
import { ActionButton } from "../parts/controls.js";
import { Copyable } from "../parts/copyable.js";
import { Empty, Problem } from "../parts/notices.js";
import { Section } from "../parts/section.js";
import { linkTo } from "../route.js";
import { useAction } from "../use-action.js";
import { usePoll } from "../use-poll.js";
import { KeyForm } from "./key-form.js";
import { BudgetUse, KeyLimits, KeyState } from "./key-summary.js";

export function KeyDetail({ fingerprint, now }: { fingerprint: string; now: number }): VNode {
  const call = useContext(AdminContext);
  const path = `keys/${fingerprint}`;
  const source = usePoll<KeyView>(path, 2000);
  const action = useAction(source);

  if (source.error?.status === 404) {
    return (
      <Empty title={source.data ? "The key is revoked" : "There is no such key"}>
        {action.warning} <a href={linkTo("keys")}>All keys</a>
      </Empty>
    );
  }
  return (
    <Section title="Key" source={source}>
      {(listed) => (
        <>
          <div class="card padded stack">
            <h3 class="name">{listed.id}</h3>
            <Copyable label="the fingerprint" text={fingerprint} />
            <div>
              <KeyState listed={listed} now={now} />
            </div>
            <p>
              Limits: <KeyLimits listed={listed} />
            </p>
            <div>
              Budget: <BudgetUse listed={listed} />
            </div>
          </div>
          {listed.source === "config" || listed.role === "admin" ? (
            <p>{listed.source === "config" ? "Change it in the config." : "Revoke it with turnpike keys revoke."}</p>
          ) : (
            <>
              <KeyForm
                listed={listed}
                onSubmit={(body) => call<KeyView>(path, { method: "PATCH", body }).finally(source.refresh)}
              />
              <Problem message={action.problem} />
              <Revoke id={listed.id} onConfirm={() => action.run("revoke the key", path, { method: "DELETE" })} />
            </>
          )}
        </>
      )}
    </Section>
  );
}

function Revoke({ id, onConfirm }: { id: string; onConfirm(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const confirm = (): void => {
    dialog.current?.close();
    onConfirm();
  };
  return (
    <div>
      <ActionButton onPress={() => dialog.current?.showModal()}>Revoke key…</ActionButton>
      <dialog ref={dialog} class="card padded" aria-label="Revoke the key?">
        <div class="stack">
          <p>
            Revoke this key of <strong class="name">{id}</strong>? Its next turn is refused, on every replica. This
            cannot be undone.
          </p>
          <div class="actions">
            <ActionButton onPress={() => dialog.current?.close()}>Keep it</ActionButton>
            <ActionButton class="danger" onPress={confirm}>
              Revoke
            </ActionButton>
          </div>
        </div>
      </dialog>
    </div>
  );
}
