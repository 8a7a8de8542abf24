import { setImmediate as nextLoop, setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { faults, type RequestFault, type RequestRecord, type TurnResult, textOf, transcript } from "@turnpike/testkit";
import { countOf, endingsOf } from "../support/pairs.js";
import { type Trouble, troubleFor } from "./troubles.js";

export const ABANDONED = "sends given up before the mock read them";
const ABANDONED_WITHIN_MS = 20;
const ABANDONED_WITHIN_LOOPS = 4;

/** One turn, as its client and the upstream saw it. Nothing here comes from the gateway. */
export interface Entry {
  /** Its last user message, by which the upstream knows it. */
  readonly tag: string;
  /** The upstream reports it as the output tokens, by which its usage row is known. */
  readonly serial: number;
  readonly clientId: string;
  readonly via: string;
  /** The whole conversation that the model must see. */
  context: readonly string[];
  /** Plays the client's part of a trouble. */
  misbehave: ((how: NonNullable<Trouble["client"]>) => void) | undefined;
  attempts: number;
  lastTrouble?: Trouble | undefined;
  outcome?: "completed" | "failed" | "left";
}

/** Plays the model, and holds what both ends saw against the promises. */
export class Ledger {
  readonly entries = new Map<string, Entry>();
  readonly violations: string[] = [];
  /** Attempts, by trouble and by pair. */
  readonly counts: Record<string, number> = {};

  open(turn: Omit<Entry, "serial" | "attempts">): Entry {
    const entry = { ...turn, serial: this.entries.size + 1, attempts: 0 };
    this.entries.set(entry.tag, entry);
    return entry;
  }

  /** The mock's script for each request. */
  readonly onRequest = (request: RequestRecord): RequestFault[] => {
    const tag = textOf(request.context.at(-1));
    const entry = this.entries.get(tag);
    if (!entry) {
      this.violations.push(`4: the model was asked "${tag}", which no client said`);
      return [];
    }
    return entry.attempts === 0 ? this.#attempt(entry, request) : [this.#unlessAbandoned(entry, request)];
  };

  /** A busy mock may read a send that timed out only after the next. The end of its connection is then close behind. */
  #unlessAbandoned(entry: Entry, request: RequestRecord): RequestFault {
    const run: RequestFault["run"] = async (exchange) => {
      await sleep(ABANDONED_WITHIN_MS);
      for (let loops = 0; loops < ABANDONED_WITHIN_LOOPS; loops++) await nextLoop();
      if (request.cancelled) return this.#count(ABANDONED);
      exchange.faults.push(...this.#attempt(entry, request));
      await exchange.reach("request");
    };
    return { target: "request", after: "request", run };
  }

  #attempt(entry: Entry, request: RequestRecord): RequestFault[] {
    if (entry.outcome === "left") return [answerFor(entry)];
    if (entry.outcome) this.flag(2, entry, "was sent again after it had ended");
    else if (!isDeepStrictEqual(transcript(request.context), entry.context)) this.flag(4, entry, "had a wrong context");
    const trouble = troubleFor(entry.tag, ++entry.attempts);
    entry.lastTrouble = trouble;
    this.#count(`${entry.via} client, ${request.transport} upstream`);
    if (trouble) this.#count(trouble.name);
    if (trouble?.client) entry.misbehave?.(trouble.client);
    return trouble?.fault ? [answerFor(entry), trouble.fault] : [answerFor(entry)];
  }

  /** Judges a turn whose client stayed. */
  judge(entry: Entry, result: TurnResult): void {
    const { events, text, status, terminal, error } = result;
    const isCompleted = terminal?.type === "response.completed";
    const endings = endingsOf(result).length + (events.length === 0 && status >= 400 ? 1 : 0);
    if (endings !== 1 || events.at(-1) !== terminal) this.flag(1, entry, `had ${endings} endings, or events after one`);

    const outputs = countOf(result, "response.output_item.added");
    const isLastAnswer = isCompleted ? text === answerTo(entry) : answerTo(entry).startsWith(text);
    if (outputs > 1 || (!isLastAnswer && text.includes(entry.tag))) this.flag(2, entry, `repeated output: "${text}"`);
    else if (!isLastAnswer) this.flag(4, entry, `got another turn's text: "${text}"`);

    const isExcused = outputs > 0 && entry.lastTrouble?.isFatal;
    if (!isCompleted && !isExcused) this.flag(3, entry, `could have been saved: ${error?.message}`);

    const numbers = events.slice(0, isCompleted ? undefined : -1).flatMap((event) => event.sequence_number ?? []);
    if (numbers.some((number, index) => number !== index)) this.flag(4, entry, `had events out of order: ${numbers}`);
    this.close(entry, isCompleted ? "completed" : "failed");
  }

  close(entry: Entry, outcome: NonNullable<Entry["outcome"]>): void {
    Object.assign(entry, { outcome, context: [], misbehave: undefined });
  }

  flag(promise: number, { tag, via, lastTrouble }: Entry, what: string): void {
    this.violations.push(`${promise}: ${tag} (${via}, ${lastTrouble?.name ?? "no fault"}) ${what}`);
  }

  #count(name: string): void {
    this.counts[name] = (this.counts[name] ?? 0) + 1;
  }
}

function answerFor(entry: Entry): RequestFault {
  return faults.answer({ text: answerTo(entry), usage: { input: 1, output: entry.serial } });
}

function answerTo({ tag, attempts }: Entry): string {
  return `${tag}#${attempts} is answered in these eight short words.`;
}
