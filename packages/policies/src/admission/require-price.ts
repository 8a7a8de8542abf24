import { generates, type Policy, refusal, type Turn, withParts } from "@turnpike/core";
import { defer } from "rxjs";
import { PriceTable } from "../usage/prices.js";
import { type BudgetOptions, budgetLimits } from "./budgets.js";

export const REQUIRE_PRICE = "requirePrice";

type PriceOptions = Omit<BudgetOptions, "counters">;

/** The prices that budgets go by. They include list prices only where the config asks for that. */
export function budgetPrices({ prices, listPrices = false }: PriceOptions): PriceTable {
  return new PriceTable({ prices, listPrices });
}

/**
 * Under a budget in money, refuses a model without a price, since it would be free. Place it after the policies that
 * rename models, so that it checks the name that is sent. In a chain without it, `admit` checks the client's name.
 */
export function requirePrice(options: PriceOptions): Policy {
  const prices = budgetPrices(options);
  const check = ({ call, client, request: { model } }: Turn): void => {
    const inMoney = generates(call) && budgetLimits(client, options.teams).find(({ unit }) => unit === "cost");
    if (!inMoney || prices.has(model)) return;
    const whose = inMoney.spender.replace(":", " ");
    const message = `Model "${model.slice(0, 128)}" has no price, and ${whose} has a budget in money. Add it to "prices".`;
    throw refusal(403, "model_not_priced", message, "model");
  };
  return (next) => {
    const checked = (turn: Turn): ReturnType<typeof next> =>
      turn.client.budgets || turn.client.team !== undefined
        ? defer(() => {
            check(turn);
            return next(turn);
          })
        : next(turn);
    return withParts(checked, next, REQUIRE_PRICE);
  };
}
