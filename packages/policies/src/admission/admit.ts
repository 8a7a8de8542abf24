import {
  type Client,
  coverForks,
  DEFAULT_TIMEOUTS,
  type Handler,
  type Policy,
  partsOf,
  TurnEvent,
} from "@turnpike/core";
import { Observable, of } from "rxjs";
import { findRule, type ModelRule } from "../models/model-rule.js";
import type { Use } from "../usage/cost.js";
import type { BudgetOptions } from "./budgets.js";
import { clientUsage } from "./client-usage.js";
import { budgetPrices, REQUIRE_PRICE, requirePrice } from "./require-price.js";
import { Reservations } from "./reservations.js";
import { type AdmissionContext, TurnAdmission } from "./turn-admission.js";

export interface AdmissionOptions extends BudgetOptions {
  /** The client as it stands now, or `undefined` once its key has been removed. Default: as the turn has it. */
  readonly currentClient?: ((client: Client) => Client | undefined) | undefined;
  /** Default: this policy's own, which other replicas and a rebuilt chain do not see. */
  readonly reservations?: Reservations | undefined;
  /** How long a turn may wait for its client's or team's other turns. Default: 30 seconds. */
  readonly queueMs?: number | undefined;
  /** The aliases further down the chain, so that a turn's estimate is priced by the model that will be sent. */
  readonly models?: readonly ModelRule[] | undefined;
}

/**
 * Checks the client on every turn, so that an open socket is no way round a limit: its key and expiry, its models,
 * its own and its team's budgets, its rate and its concurrency. It also answers `GET /v1/usage`.
 *
 * A running turn reserves an estimate of its use. A turn that only such reservations or `maxConcurrent` keep out waits,
 * and after `queueMs` gets a 429 that clients retry.
 */
export function admit(options: AdmissionOptions): Policy {
  const { currentClient = (client) => client, reservations = new Reservations() } = options;
  const { queueMs = DEFAULT_TIMEOUTS.queueMs } = options;
  const context: AdmissionContext = {
    ...options,
    currentClient,
    reservations,
    queueMs,
    estimateCost: costEstimator(options),
  };
  const answerUsage: Handler = ({ client }) =>
    of(TurnEvent.ofReply(Buffer.from(JSON.stringify(clientUsage(client, context)))));
  const checkClient: Policy = (next) => (turn) =>
    new Observable((subscriber) =>
      new TurnAdmission(context, turn.call.kind === "usage" ? answerUsage : next, turn, subscriber).begin(),
    );
  const withPriceCheck = requirePrice(options);
  return (next) => coverForks(checkClient)(partsOf(next).includes(REQUIRE_PRICE) ? next : withPriceCheck(next));
}

/** A name without a price may still be one that a policy renames, so it is taken for the dearest of the config's. */
function costEstimator(options: AdmissionOptions): (use: Use) => number {
  const prices = budgetPrices(options);
  const { models = [] } = options;
  const names = Object.keys(options.prices ?? {});
  return (use) => {
    const costAs = (model: string): number | undefined => prices.charge({ ...use, model }).cost;
    return (
      costAs(findRule(models, use.model)?.use ?? use.model) ?? Math.max(0, ...names.map((name) => costAs(name) ?? 0))
    );
  };
}
