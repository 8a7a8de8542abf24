import { type Account, CREATE, type Policy, refusal, TurnEvent, TurnRequest } from "@turnpike/core";
import { defer, map, of } from "rxjs";
import { findRule, type ModelRule, mayUseModel } from "../models/model-rule.js";
import { askAccounts } from "./ask-accounts.js";

interface Model {
  readonly id: string;
}

interface Catalogue {
  readonly data?: readonly Model[];
  readonly models?: readonly { readonly slug: string }[];
}

/**
 * Answers `/models` in the caller's shape, held to its key's list: Codex's `models` when it gives `client_version`, else
 * the SDK's `data`. It joins the catalogues of the key's accounts, the models that they name in the config, and the
 * aliases in `rules`. Codex's entries carry settings that cannot be made up, so it gets only those that an upstream has
 * in that shape. `/models/{id}` is answered from the SDK's list, and also knows a name that is mapped to another.
 */
export function listModels(accounts: readonly Account[], rules: readonly ModelRule[] = []): Policy {
  const aliases = rules.filter(({ match, use }) => use !== undefined && !match.includes("*")).map(({ match }) => match);
  const byPriority = accounts.toSorted((one, other) => one.priority - other.priority);
  return (next) => (turn) => {
    const { call, client } = turn;
    if (call.kind !== "models") return next(turn);
    const usable = byPriority.filter(({ id, disabled }) => !disabled && (client.accounts?.includes(id) ?? true));
    const named = new Set([...usable.flatMap(({ models }) => models ?? []), ...aliases]);
    const open = usable.filter(({ models }) => !models);
    const { modelId } = call;
    const isMapped = (id: string): boolean =>
      findRule(rules, id)?.use !== undefined || open.some((account) => renames(account, id));
    if (modelId !== undefined && isMapped(modelId)) named.add(modelId);
    const isOffered = (id: string): boolean => (open.length > 0 || named.has(id)) && mayUseModel(client, id);

    const isForCodex = /[?&]client_version=/.test(call.path);
    const answer = (replies: readonly TurnEvent[]): TurnEvent => {
      const catalogues: Catalogue[] = replies.map((reply) => reply.fields.toJSON());
      const models = firstOfEach(
        catalogues.flatMap((each) => listIn(each.models, "slug")),
        ({ slug }) => slug,
      );
      const data = catalogues.flatMap((each) => listIn(each.data, "id"));
      const body = isForCodex
        ? { models: models.filter(({ slug }) => isOffered(slug)) }
        : listOrOne(forSdk(data, [...models.map(({ slug }) => slug), ...named], isOffered), modelId);
      return TurnEvent.ofReply(Buffer.from(JSON.stringify(body)));
    };
    const logins = usable.filter(({ kind }) => kind === "codex");
    const asked = isForCodex ? (logins.length > 0 ? logins : usable) : open;
    const pathOf = ({ modelsPath }: Account): string => (isForCodex ? undefined : modelsPath) ?? call.path;
    return defer(() => (asked.length > 0 ? askAccounts(next, turn, asked, pathOf) : of([]))).pipe(map(answer));
  };
}

function forSdk(listed: readonly Model[], names: readonly string[], isOffered: (id: string) => boolean): Model[] {
  const madeUp = names.map((id) => ({ id, object: "model", created: 0, owned_by: "system" }));
  return firstOfEach([...listed, ...madeUp], ({ id }) => id).filter(({ id }) => isOffered(id));
}

/** Ollama with no models answers `"data": null`, and llama.cpp has a `models` list of another shape beside `data`. */
function listIn<Entry>(list: readonly Entry[] | undefined, nameField: keyof Entry): readonly Entry[] {
  return Array.isArray(list) ? list.filter((entry) => typeof entry?.[nameField] === "string") : [];
}

function firstOfEach<Entry>(entries: readonly Entry[], nameOf: (entry: Entry) => string): Entry[] {
  const byName = new Map<string, Entry>();
  for (const entry of entries) if (!byName.has(nameOf(entry))) byName.set(nameOf(entry), entry);
  return [...byName.values()];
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
