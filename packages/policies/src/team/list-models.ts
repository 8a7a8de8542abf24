import { type Account, narrowAccounts, type Policy, REPLY, TurnEvent } from "@turnpike/core";
import { map, of } from "rxjs";

interface Catalogue {
  readonly data?: readonly { readonly id: string }[];
  readonly models?: readonly { readonly slug: string }[];
}

/**
 * Answers `/models` in the caller's shape, held to its key's list: Codex's `models` when it gives `client_version`, else
 * the SDK's `data`. The list is one upstream's catalogue, joined with the models that accounts name in the config.
 * Codex's entries carry settings that cannot be made up, so it gets only those that an upstream has in that shape.
 */
export function listModels(accounts: readonly Account[]): Policy {
  return (next) => (turn) => {
    const { call, client } = turn;
    if (call.kind !== "models") return next(turn);
    const usable = accounts.filter(({ id, disabled }) => !disabled && (client.accounts?.includes(id) ?? true));
    const named = new Set(usable.flatMap(({ models }) => models ?? []));
    const open = usable.filter(({ models }) => !models);
    const isOffered = (id: string): boolean =>
      (open.length > 0 || named.has(id)) && (client.models?.includes(id) ?? true);

    const isForCodex = /[?&]client_version=/.test(call.path);
    const answer = (catalogue: Catalogue): TurnEvent => {
      const body = isForCodex
        ? { models: catalogue.models?.filter(({ slug }) => isOffered(slug)) ?? [] }
        : forSdk(catalogue, named, isOffered);
      return TurnEvent.ofReply(Buffer.from(JSON.stringify(body)));
    };
    const sources = isForCodex ? usable : open;
    if (sources.length === 0) return of(answer({}));
    const ofSameShape = sources.filter(({ kind }) => (kind === "codex") === isForCodex);
    const asked = (ofSameShape.length > 0 ? ofSameShape : sources).map(({ id }) => id);
    return next(narrowAccounts(turn, asked)).pipe(
      map((event) => (event.type === REPLY ? answer(event.fields.toJSON()) : event)),
    );
  };
}

function forSdk(
  { data = [], models = [] }: Catalogue,
  named: ReadonlySet<string>,
  isOffered: (id: string) => boolean,
): object {
  const bare = [...models.map(({ slug }) => slug), ...named].map((id) => ({
    id,
    object: "model",
    created: 0,
    owned_by: "system",
  }));
  const byId = new Map([...bare, ...data].map((model) => [model.id, model]));
  return { object: "list", data: [...byId.values()].filter(({ id }) => isOffered(id)) };
}
