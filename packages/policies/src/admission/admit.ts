import {
  type Budget,
  type Client,
  type Counters,
  generates,
  hasInput,
  type Policy,
  type PriceSettings,
  refusal,
  type Turn,
} from "@turnpike/core";
import { defer } from "rxjs";
import { PriceTable } from "../usage/prices.js";
import { type Spender, usedUpUntil } from "./budgets.js";

const MINUTE_MS = 60_000;

export interface Team {
  readonly id: string;
  readonly budgets?: readonly Budget[] | undefined;
}

export interface AdmissionOptions extends PriceSettings {
  /** `chargeBudgets` must be given the same ones. */
  readonly counters: Counters;
  /** The client as it stands now, or `undefined` once its key has been removed. Default: as the turn has it. */
  readonly currentClient?: ((client: Client) => Client | undefined) | undefined;
  readonly teams?: readonly Team[] | undefined;
}

/**
 * Checks the client on every turn, so that an open socket is no way round a limit: its key and expiry, its models,
 * its own and its team's budgets, and its rate. A turn is admitted while the count is below the budget.
 * Under a budget in money, a model without a price is refused, since it would be free.
 */
export function admit({
  counters,
  currentClient = (client) => client,
  teams = [],
  prices,
  listPrices = false,
}: AdmissionOptions): Policy {
  const priceTable = new PriceTable({ prices, listPrices });
  const teamBudgets = new Map(teams.map(({ id, budgets }) => [id, budgets ?? []]));

  const checkBudgets = (spender: Spender, budgets: readonly Budget[], model: string, now: number): void => {
    for (const budget of budgets) {
      const resetsAt = usedUpUntil(counters, spender, budget, now);
      const whose = spender.replace(":", " ");
      if (resetsAt !== undefined) {
        const message = `The budget of ${whose} for this ${budget.per} is used up until ${new Date(resetsAt).toISOString()}.`;
        throw refusal(429, "usage_limit_reached", message).with({ resetsAt });
      }
      if (budget.cost !== undefined && !priceTable.has(model)) {
        const message = `Model "${model.slice(0, 128)}" has no price, and ${whose} has a budget in money. Add it to "prices".`;
        throw refusal(403, "model_not_priced", message, "model");
      }
    }
  };

  const check = ({ call, request }: Turn, client: Client, now: number): void => {
    const { id, team, models, tokensPerDay, budgets = [] } = client;
    const { model } = request;
    if (hasInput(call) && models && !models.includes(model)) {
      const advice = models.length > 0 ? `Use one of: ${models.join(", ")}` : 'Its "models" list is empty';
      const message = `Model "${model.slice(0, 128)}" is not allowed for this key. ${advice}.`;
      throw refusal(403, "model_not_allowed", message, "model");
    }
    if (generates(call)) {
      checkBudgets(
        `client:${id}`,
        tokensPerDay === undefined ? budgets : [{ per: "day", tokens: tokensPerDay }, ...budgets],
        model,
        now,
      );
      if (team !== undefined) checkBudgets(`team:${team}`, teamBudgets.get(team) ?? [], model, now);
    }
    if (client.requestsPerMinute !== undefined) countRequest(counters, client.id, client.requestsPerMinute, now);
  };

  return (next) => (turn) =>
    defer(() => {
      const now = Date.now();
      const client = currentClient(turn.client);
      if (!client || (client.expiresAt ?? Number.POSITIVE_INFINITY) <= now) {
        const message = client
          ? "The login has expired. Connect again with a new token."
          : "This key is no longer valid.";
        throw refusal(401, "invalid_api_key", message);
      }
      turn.record.client = client;
      check(turn, client, now);
      return next(client === turn.client ? turn : { ...turn, client });
    });
}

/** The last minute's count fades as this one goes on, so that the turn of the minute lets no double burst through. */
function countRequest(counters: Counters, clientId: string, limit: number, now: number): void {
  const minute = Math.floor(now / MINUTE_MS);
  const leftMs = (minute + 1) * MINUTE_MS - now;
  const key = `requests:${minute}:${clientId}`;
  const current = counters.get(key);
  const previous = counters.get(`requests:${minute - 1}:${clientId}`);
  if (current + Math.ceil((previous * leftMs) / MINUTE_MS) < limit) {
    counters.add(key, 1, (minute + 2) * MINUTE_MS);
    return;
  }
  const retryAfterMs =
    current >= limit
      ? leftMs + MINUTE_MS / Math.max(1, limit)
      : leftMs - ((limit - 1 - current) * MINUTE_MS) / previous;
  const message = `This key may make ${limit} requests a minute. Please try again in ${Math.ceil(retryAfterMs / 1000)}s.`;
  throw refusal(429, "rate_limit_exceeded", message).with({ retryAfterMs });
}
