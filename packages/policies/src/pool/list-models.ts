import {
  type Account,
  CREATE,
  narrowAccounts,
  type Policy,
  REPLY,
  refusal,
  TurnEvent,
  TurnRequest,
} from "@turnpike/core";
import { defer, map, of } from "rxjs";

interface Model {
  readonly id: string;
}

interface Catalogue {
  readonly data?: readonly Model[];
  readonly models?: readonly { readonly slug: string }[];
}

/**
 * Answers `/models` in the caller's shape, held to its key's list: Codex's `models` when it gives `client_version`, else
 * the SDK's `data`. The list is one upstream's catalogue, joined with the models that accounts name in the config.
 * Codex's entries carry settings that cannot be made up, so it gets only those that an upstream has in that shape.
 * `/models/{id}` is answered from the SDK's list, and also knows a name that an account maps to another.
 */
export function listModels(accounts: readonly Account[]): Policy {
  return (next) => (turn) => {
    const { call, client } = turn;
    if (call.kind !== "models") return next(turn);
    const usable = accounts.filter(({ id, disabled }) => !disabled && (client.accounts?.includes(id) ?? true));
    const named = new Set(usable.flatMap(({ models }) => models ?? []));
    const open = usable.filter(({ models }) => !models);
    const { modelId } = call;
    if (modelId !== undefined && open.some((account) => renames(account, modelId))) named.add(modelId);
    const isOffered = (id: string): boolean =>
      (open.length > 0 || named.has(id)) && (client.models?.includes(id) ?? true);

    const isForCodex = /[?&]client_version=/.test(call.path);
    const answer = (catalogue: Catalogue): TurnEvent => {
      const body = isForCodex
        ? { models: catalogue.models?.filter(({ slug }) => isOffered(slug)) ?? [] }
        : listOrOne(forSdk(catalogue, named, isOffered), modelId);
      return TurnEvent.ofReply(Buffer.from(JSON.stringify(body)));
    };
    const sources = isForCodex ? usable : open;
    if (sources.length === 0) return defer(() => of(answer({})));
    const ofSameShape = sources.filter(({ kind }) => (kind === "codex") === isForCodex);
    const asked = ofSameShape.length > 0 ? ofSameShape : sources;
    const path = (isForCodex ? undefined : asked[0]?.modelsPath) ?? call.path;
    return next(
      narrowAccounts(
        { ...turn, call: { ...call, path } },
        asked.map(({ id }) => id),
      ),
    ).pipe(map((event) => (event.type === REPLY ? answer(event.fields.toJSON()) : event)));
  };
}

function forSdk(
  { data = [], models = [] }: Catalogue,
  named: ReadonlySet<string>,
  isOffered: (id: string) => boolean,
): Model[] {
  const bare = [...models.map(({ slug }) => slug), ...named].map((id) => ({
    id,
    object: "model",
    created: 0,
    owned_by: "system",
  }));
  const byId = new Map([...bare, ...data].map((model) => [model.id, model]));
  return [...byId.values()].filter(({ id }) => isOffered(id));
}

function listOrOne(data: readonly Model[], modelId: string | undefined): object {
  if (modelId === undefined) return { object: "list", data };
  const model = data.find(({ id }) => id === modelId);
  if (model) return model;
  const message = `This key has no model "${modelId.slice(0, 128)}". GET /models lists those that it has.`;
  throw refusal(404, "model_not_found", message, "model");
}

function renames(account: Account, model: string): boolean {
  return account.prepare(TurnRequest.of({ model }), CREATE).model !== model;
}
