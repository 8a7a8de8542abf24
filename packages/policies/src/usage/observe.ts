import {
  asFailure,
  coverForks,
  type Logger,
  type Policy,
  type PriceSettings,
  partsOf,
  relay,
  summarizeAttempt,
  summarizeFailure,
  summarizeModel,
  type Turn,
  type TurnEvent,
  TurnFailure,
  type TurnObserver,
  type TurnSummary,
} from "@turnpike/core";
import { Observable } from "rxjs";
import {
  abandonedItems,
  answerItem,
  type Bill,
  type BillItem,
  claimedItem,
  mainAttempt,
  type Progress,
  totalOf,
} from "./bill.js";
import { PriceTable } from "./prices.js";
import { ToolCallCounter } from "./tool-call-counter.js";

export interface ObserveOptions extends PriceSettings {
  readonly observers: readonly TurnObserver[];
  /** Is told when an observer throws, which never fails the turn. */
  readonly logger?: Logger | undefined;
}

/**
 * Gives the observers exactly one summary of each turn, however it ends, and before the client hears of the end.
 * It also holds the chain to one terminal event, whatever policies lie inside it. Place it outermost, so that refusals count.
 */
export function observe({ observers, logger, ...settings }: ObserveOptions): Policy {
  const prices = new PriceTable(settings);
  const tell = (news: (observer: TurnObserver) => void): void => {
    for (const observer of observers) {
      try {
        news(observer);
      } catch (error) {
        logger?.error({ cause: asFailure(error).message }, "A turn observer failed");
      }
    }
  };

  return coverForks(
    (next) => (turn) =>
      new Observable((subscriber) => {
        const progress: Progress = {
          outputAt: undefined,
          outputEvents: 0,
          outputBytes: 0,
          toolCalls: new ToolCallCounter(),
          terminal: undefined,
        };
        let failure: TurnFailure | undefined;
        let hasEnded = false;
        const end = (tellClient?: () => void): void => {
          if (hasEnded) return;
          const answer = answerItem(turn, progress, partsOf(next).includes("noReplayAfterOutput"));
          hasEnded = true;
          const report = (counted: BillItem): void => {
            const bill = totalOf(counted, abandonedItems(turn), prices);
            const summary = summarize(turn, progress, failure, answer.model, bill);
            tell((observer) => observer.ended(summary, turn));
            tellClient?.();
          };
          const claim = answer.tokens.total > 0 ? mainAttempt(turn)?.billing?.claim : undefined;
          if (!claim) report(answer);
          else
            claim(answer.tokens, answer.estimated).then(
              (tokens) => report(claimedItem(answer, tokens)),
              () => report(answer),
            );
        };
        const fail = (cause: TurnFailure): void => {
          if (hasEnded) return;
          progress.terminal = undefined;
          failure = cause;
          end(() => subscriber.error(cause));
        };
        tell((observer) => observer.started?.(turn));
        relay(next, turn, subscriber, {
          next: (event) => {
            if (hasEnded) return;
            if (event.kind === "output") {
              progress.outputAt ??= turn.record.now();
              progress.outputEvents++;
              progress.outputBytes += event.bytes.length;
              progress.toolCalls.see(event);
            }
            if (event.kind !== "terminal") return subscriber.next(event);
            progress.terminal = event;
            failure = event.failure;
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
      }),
  );
}

function summarize(
  turn: Turn,
  progress: Progress,
  failure: TurnFailure | undefined,
  model: string,
  bill: Bill,
): TurnSummary {
  const { record } = turn;
  const { terminal, outputAt } = progress;
  const client = record.client ?? turn.client;
  const origin = terminal?.borrowedBy ? undefined : terminal?.origin;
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
    accountId: origin?.account.id ?? failure?.accountId ?? mainAttempt(turn)?.accountId,
    model: summarizeModel(model),
    askedModel: summarizeModel(turn.request.model),
    startedAt: record.startedAt,
    firstOutputMs: outputAt === undefined ? undefined : outputAt - record.startedAt,
    waitedMs: record.waitedMs,
    durationMs: record.now() - record.startedAt,
    outcome: failure ? "failed" : terminal ? ending : "cancelled",
    incompleteReason: terminal && ending === "incomplete" ? incompleteReasonOf(terminal) : undefined,
    failure: failure && summarizeFailure(failure),
    attempts: record.allAttempts.map(summarizeAttempt),
    ...bill,
  };
}

/** A summary holds no content, so only what looks like a name is kept. */
function incompleteReasonOf(terminal: TurnEvent): string | undefined {
  const reason = terminal.response?.object("incomplete_details")?.get("reason");
  return typeof reason === "string" && /^\w{1,64}$/.test(reason) ? reason : undefined;
}
