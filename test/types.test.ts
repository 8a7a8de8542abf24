import { describe, expect, it } from "vitest";
import { typeErrorsIn } from "./support/type-check.js";

const GIVEN = `
import * as Schema from "effect/Schema";
import { retry, tap } from "rxjs";
import {
  type AccountPool, attempt, failOnSilence, completedGate, compose, createGateway, deadline, definePlugin, fromOperator, guardToolCalls,
  type Handler, negotiateDeflate, noReplayAfterOutput, recoverFirstFrame, type RoutedTurn, selectAccount,
} from "turnpike";
import { fakeUpstream, routedTurnFor, turnFor } from "turnpike/testkit";
import { expectTypeOf } from "vitest";
declare const pool: AccountPool;
declare const transport: Handler<RoutedTurn>;
const options = Schema.toStandardSchemaV1(Schema.Struct({ limit: Schema.Number }));
`;

const RIGHT = [
  `const handler = compose(deadline(), recoverFirstFrame(), selectAccount(pool), negotiateDeflate(), noReplayAfterOutput(), completedGate())(transport);
   expectTypeOf(handler).toEqualTypeOf<Handler>();`,
  "compose(fromOperator(retry(2)), selectAccount(pool), fromOperator(tap((event) => event.kind)))(transport)(turnFor());",
  "compose(guardToolCalls((call) => call.name === 'ls'), selectAccount(pool), guardToolCalls(() => true))(transport);",
  "compose(negotiateDeflate(), noReplayAfterOutput(), completedGate())(transport)(routedTurnFor());",
  "compose(noReplayAfterOutput(), completedGate())(transport)(routedTurnFor());",
  "const each = compose(noReplayAfterOutput(), completedGate(), failOnSilence()); selectAccount(pool)(each(transport));",
  "compose(noReplayAfterOutput(), completedGate())(fakeUpstream().handler)(turnFor());",
  "compose(recoverFirstFrame(), selectAccount(pool), attempt({ pool }))(transport)(turnFor());",
  "compose(deadline(), guardToolCalls(() => true), fromOperator(retry(2)))(transport)(routedTurnFor());",
  "compose(noReplayAfterOutput(), negotiateDeflate())(transport)(routedTurnFor());",
  "compose(recoverFirstFrame(), compose(deadline(), completedGate()), selectAccount(pool))(transport)(turnFor());",
  "negotiateDeflate()(fakeUpstream().handler)(routedTurnFor());",
  "createGateway({ accounts: [], accountPolicies: [completedGate(), (next) => (turn) => (turn.account.id, next(turn))] });",
  "definePlugin({ options, setup: ({ limit }) => (expectTypeOf(limit).toBeNumber(), { policy: (next) => next }) });",
];

/** Each with what its error must mention, so that a typo cannot pass for a refusal. */
const WRONG = [
  ["compose(selectAccount(pool), recoverFirstFrame())(transport);", "RoutedTurn"],
  ["compose(selectAccount(pool), recoverFirstFrame(), completedGate())(transport);", "RoutedTurn"],
  ["compose(negotiateDeflate(), completedGate())(transport)(turnFor());", "RoutedTurn"],
  ["compose(negotiateDeflate(), selectAccount(pool))(transport)(turnFor());", "RoutedTurn"],
  ["const handler: Handler = compose(recoverFirstFrame(), noReplayAfterOutput())(transport);", "RoutedTurn"],
  ["transport(turnFor());", "account"],
  ["createGateway({ accounts: [], policies: [negotiateDeflate()] });", "RoutedTurn"],
  ["definePlugin({ setup: () => ({ policy: (next) => (turn) => (turn.account, next(turn)) }) });", "account"],
  ["definePlugin({ setup: () => ({ policy: (next) => async (turn) => next(turn) }) });", "Promise"],
  ["definePlugin({ options, setup: ({ limti }) => ({}) });", "limti"],
  ["guardToolCalls(() => {});", "Verdict"],
];

const modulesOf = (snippets) => Object.fromEntries(snippets.map((code, index) => [`${index}.ts`, GIVEN + code]));

describe("the types of chains", () => {
  it("infers right chains without annotations", () => {
    expect(typeErrorsIn(modulesOf(RIGHT))).toEqual([]);
  });

  it("refuses wrong ones", () => {
    const errors = typeErrorsIn(modulesOf(WRONG.map(([code]) => code)));
    for (const [index, [code, mention]] of WRONG.entries()) {
      expect.soft(errors.filter((error) => error.startsWith(`${index}.ts`)).join(), code).toContain(mention);
    }
  });
});
