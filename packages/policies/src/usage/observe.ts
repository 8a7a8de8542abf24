import {
  asFailure,
  generates,
  type Logger,
  type Policy,
  relay,
  summarizeAttempt,
  summarizeFailure,
  summarizeModel,
  type Tokens,
  type Turn,
  type TurnEvent,
  TurnFailure,
  type TurnObserver,
  type TurnSummary,
} from "@turnpike/core";
import { Observable } from "rxjs";
import { estimateTokens, NO_TOKENS, reportedTokens } from "./count-tokens.js";
import { costOf, type Prices, priceOf } from "./prices.js";

export interface ObserveOptions {
  readonly observers: readonly TurnObserver[];
  readonly prices?: Prices | undefined;
  /** Is told when an observer throws, which never fails the turn. */
  readonly logger?: Logger | undefined;
}

interface Progress {
  outputAt: number | undefined;
  outputEvents: number;
  outputBytes: number;
  terminal: TurnEvent | undefined;
  failure: TurnFailure | undefined;
}

/**
 * Gives the observers exactly one summary of each turn, however it ends, and before the client hears of the end.
 * It also holds the chain to one terminal event, whatever policies lie inside it. Place it outermost, so that refusals count.
 */
export function observe({ observers, prices = {}, logger }: ObserveOptions): Policy {
  const tell = (news: (observer: TurnObserver) => void): void => {
    for (const observer of observers) {
      try {
        news(observer);
      } catch (error) {
        logger?.error({ cause: asFailure(error).message }, "A turn observer failed");
      }
    }
  };

  return (next) => (turn) =>
    new Observable((subscriber) => {
      const progress: Progress = {
        outputAt: undefined,
        outputEvents: 0,
        outputBytes: 0,
        terminal: undefined,
        failure: undefined,
      };
      let hasEnded = false;
      const end = (tellClient?: () => void): void => {
        if (hasEnded) return;
        const summary = summarize(turn, progress, prices);
        hasEnded = true;
        const report = (counted: TurnSummary): void => {
          tell((observer) => observer.ended(counted, turn));
          tellClient?.();
        };
        const claim = turn.record.attempts.at(-1)?.billing?.claim;
        const claimed = summary.tokens.total > 0 ? claim?.(summary.tokens, summary.estimated) : undefined;
        if (claimed) {
          claimed.then(
            (tokens) => report(withTokens(summary, tokens, prices)),
            () => report(summary),
          );
        } else report(summary);
      };
      const fail = (failure: TurnFailure): void => {
        progress.terminal = undefined;
        progress.failure = failure;
        end(() => subscriber.error(failure));
      };
      tell((observer) => observer.started?.(turn));
      relay(next, turn, subscriber, {
        next: (event) => {
          if (hasEnded) return;
          if (event.kind === "output") {
            progress.outputAt ??= turn.record.now();
            progress.outputEvents++;
            progress.outputBytes += event.bytes.length;
          }
          if (event.kind !== "terminal") return subscriber.next(event);
          progress.terminal = event;
          progress.failure = event.failure;
          end(() => {
            subscriber.next(event);
            subscriber.complete();
          });
        },
        error: fail,
        complete: () =>
          fail(
            new TurnFailure({
              blame: "gateway",
              phase: "output",
              message: "A policy ended the turn without a terminal event.",
            }),
          ),
      });
      return end;
    });
}

function summarize(turn: Turn, progress: Progress, prices: Prices): TurnSummary {
  const { record } = turn;
  const { terminal, failure, outputAt } = progress;
  const client = record.client ?? turn.client;
  const last = record.attempts.at(-1);
  const model = last?.billing?.model ?? terminal?.origin?.model ?? turn.request.model;
  const price = priceOf(prices, model);
  const { tokens, estimated } = tokensOf(turn, progress);
  const ending = terminal?.type === "response.incomplete" ? "incomplete" : "completed";
  return {
    id: turn.id,
    call: turn.call.kind,
    via: turn.via,
    dialect: turn.dialect,
    connectionId: turn.connectionId,
    clientId: client.id,
    team: client.team,
    forkOf: turn.forkOf,
    accountId: terminal?.origin?.account.id ?? failure?.accountId ?? last?.accountId,
    model: summarizeModel(model),
    askedModel: summarizeModel(turn.request.model),
    startedAt: record.startedAt,
    firstOutputMs: outputAt === undefined ? undefined : outputAt - record.startedAt,
    waitedMs: record.waitedMs,
    durationMs: record.now() - record.startedAt,
    outcome: failure ? "failed" : terminal ? ending : "cancelled",
    failure: failure && summarizeFailure(failure),
    attempts: record.attempts.map(summarizeAttempt),
    tokens,
    estimated,
    cost: price && costOf(tokens, price),
  };
}

function withTokens(summary: TurnSummary, tokens: Tokens, prices: Prices): TurnSummary {
  const price = priceOf(prices, summary.model);
  return { ...summary, tokens, estimated: summary.estimated && tokens.total > 0, cost: price && costOf(tokens, price) };
}

function tokensOf({ record, request, call }: Turn, progress: Progress): { tokens: Tokens; estimated: boolean } {
  const last = record.attempts.at(-1);
  // To fetch a response again costs nothing, unless its tokens were still to be counted.
  const counts = generates(call) || last?.billing !== undefined;
  const reported = counts && progress.terminal ? reportedTokens(progress.terminal) : undefined;
  if (reported) return { tokens: reported, estimated: false };
  // A background response is counted when a call shows its usage, so until then only output that was read is estimated.
  const ranUnseen = generates(call) && !request.isBackground && last?.bodyBytes !== undefined && !last.failure;
  const modelRan = last?.outputAt !== undefined || ranUnseen;
  if (!counts || !modelRan || request.isPrewarm) return { tokens: NO_TOKENS, estimated: false };
  return { tokens: estimateTokens(request, progress.outputEvents, progress.outputBytes), estimated: true };
}
