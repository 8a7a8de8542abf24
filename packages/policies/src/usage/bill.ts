import { type Attempt, type Charge, generates, type Tokens, type Turn, type TurnEvent } from "@turnpike/core";
import type { Use } from "./cost.js";
import { estimateTokens, NO_TOKENS, reportedTokens, serviceTierOf } from "./count-tokens.js";
import type { PriceTable } from "./prices.js";
import type { ToolCallCounter } from "./tool-call-counter.js";

/** What has been seen of a turn's answer. */
export interface Progress {
  outputAt: number | undefined;
  outputEvents: number;
  outputBytes: number;
  readonly toolCalls: ToolCallCounter;
  terminal: TurnEvent | undefined;
}

/** What one attempt used. */
export interface BillItem extends Use {
  readonly estimated: boolean;
}

/** The attempt that answered, or else the one that came nearest. */
export function mainAttempt({ record }: Turn): Attempt | undefined {
  const attempts = record.allAttempts;
  return attempts.findLast(({ ending, outputAt }) => ending ?? outputAt) ?? record.attempts.at(-1);
}

/**
 * What the turn's answer used. It goes by what the upstream sent, so a policy that changes or replaces the terminal
 * event does not change the bill. An answer that no attempt of this turn made is free.
 */
export function answerItem(turn: Turn, progress: Progress, logsAttempts: boolean): BillItem {
  const { request, call } = turn;
  const attempt = mainAttempt(turn);
  // A chain without `noReplayAfterOutput` logs no attempts, and has only its terminal event to go by.
  const ending = attempt || logsAttempts || progress.terminal?.borrowedBy ? attempt?.ending : progress.terminal;
  const model = attempt?.billing?.model ?? progress.terminal?.origin?.model ?? request.model;
  // To fetch a response again costs nothing, unless its tokens were still to be counted.
  const counts = generates(call) || attempt?.billing !== undefined;
  const reported = counts && ending ? reportedTokens(ending) : undefined;
  const estimated = counts && !reported && attempt !== undefined && ranModel(attempt, turn);
  // Output that the client saw without the attempt having any came from a fork or a cache.
  const seen = attempt?.outputAt === undefined ? { outputEvents: 0, outputBytes: 0 } : progress;
  const tokens = estimated ? estimateTokens(request, seen.outputEvents, seen.outputBytes) : reported;
  if (!tokens?.total) return { model, tokens: tokens ?? NO_TOKENS, estimated: false };
  const serviceTier = serviceTierOf(request, ending);
  return {
    model,
    tokens,
    estimated,
    serviceTier,
    toolCalls: paidCallIn(turn, estimated) ?? progress.toolCalls.total(ending),
  };
}

/** A search is a hosted call by itself, and so is an image whose tokens the upstream does not report. */
function paidCallIn({ call }: Turn, isEstimated: boolean): Use["toolCalls"] {
  if (call.kind === "search") return { web_search: 1 };
  return call.kind === "images" && isEstimated ? { image_generation: 1 } : undefined;
}

/** The attempts that were cancelled upstream while they ran, such as a hedge's loser. Each is charged its input. */
export function abandonedItems(turn: Turn): BillItem[] {
  const { request, record } = turn;
  if (record.allAttempts.length < 2) return [];
  const main = mainAttempt(turn);
  return record.allAttempts
    .filter((attempt) => attempt !== main && ranModel(attempt, turn))
    .map(({ billing }) => ({
      model: billing?.model ?? request.model,
      tokens: estimateTokens(request, 0, 0),
      estimated: true,
      serviceTier: serviceTierOf(request, undefined),
    }));
}

/** The part of a background response's use that no other turn has counted. */
export function claimedItem(item: BillItem, tokens: Tokens): BillItem {
  // Hosted calls are charged with the final usage, which only one turn gets to count.
  const toolCalls = item.estimated || tokens.total === 0 ? undefined : item.toolCalls;
  return {
    ...item,
    tokens,
    toolCalls,
    contextTokens: item.tokens.input,
    estimated: item.estimated && tokens.total > 0,
  };
}

export type Bill = Charge & { readonly tokens: Tokens; readonly estimated: boolean };

/** Adds up a turn's items, each at its own model's price. */
export function totalOf(answer: BillItem, others: readonly BillItem[], prices: PriceTable): Bill {
  let bill: Bill = { tokens: answer.tokens, estimated: answer.estimated, ...prices.charge(answer) };
  for (const other of others) {
    const { cost } = prices.charge(other);
    const { input, total } = bill.tokens;
    bill = {
      ...bill,
      tokens: { ...bill.tokens, input: input + other.tokens.input, total: total + other.tokens.input },
      estimated: true,
      cost: bill.cost === undefined ? undefined : bill.cost + (cost ?? 0),
      ...(cost === undefined && { unpriced: [...new Set([...(bill.unpriced ?? []), "cancelled_attempt"])] }),
    };
  }
  return bill;
}

/** A create that was uploaded and not refused has run, even if no one saw its output: a background one too. */
function ranModel({ outputAt, bodyBytes, failure }: Attempt, { call, request }: Turn): boolean {
  return !request.isPrewarm && (outputAt !== undefined || (generates(call) && bodyBytes !== undefined && !failure));
}
