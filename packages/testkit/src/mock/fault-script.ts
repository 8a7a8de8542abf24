import type { Exchange } from "./exchange.js";
import type { Upgrade } from "./handshake.js";
import type { CallKind, HandshakeRecord, RequestRecord } from "./records.js";

/**
 * The moment just after which a fault strikes. `request` is before anything is sent, `preamble` follows
 * `response.in_progress`, `firstOutput` the first `output_item.added`, `output` the last event before the terminal one.
 * A fault whose point never comes (`toolCallDone` in a text answer) is used up all the same.
 */
export type Point =
  "request" | "created" | "preamble" | "firstOutput" | "firstDelta" | "toolCallDone" | "output" | "terminal";

export interface RequestFault {
  readonly target: "request" | CallKind;
  readonly after: Point;
  run(exchange: Exchange): void | Promise<void>;
}

export interface HandshakeFault {
  readonly target: "handshake";
  run(upgrade: Upgrade): void | Promise<void>;
}

export type Fault = RequestFault | HandshakeFault;

/** One fault, several that strike the same request, or a function that picks them for each create or compaction. */
export type FaultPlan = Fault | Fault[] | ((request: RequestRecord) => RequestFault | RequestFault[] | undefined);

/** Narrows a rule to the requests, or for a handshake fault the handshakes, for which it is true. */
export type When<Plan> = (
  subject: Plan extends HandshakeFault | HandshakeFault[] ? HandshakeRecord : RequestRecord,
) => boolean;

interface Rule {
  plan: FaultPlan;
  timesLeft: number;
  when?: (subject: never) => boolean;
}

/** An account's rules. Counted rules take turns, in the order given; rules without a count all apply, after the counted one. */
export class FaultScript {
  readonly #rules = new Set<Rule>();

  add(rule: Rule): () => void {
    if (rule.timesLeft > 0) this.#rules.add(rule);
    return () => void this.#rules.delete(rule);
  }

  clear(): void {
    this.#rules.clear();
  }

  take(target: "handshake", subject: HandshakeRecord): HandshakeFault[];
  take(target: RequestFault["target"], subject: RequestRecord): RequestFault[];
  take(target: Fault["target"], subject: HandshakeRecord | RequestRecord): Fault[] {
    let counted: Fault[] = [];
    const lasting: Fault[] = [];
    for (const rule of this.#rules) {
      const lasts = rule.timesLeft === Infinity;
      if (!lasts && counted.length > 0) continue;
      const faults = faultsOf(rule.plan, target, subject);
      if (faults.length === 0 || (rule.when && !rule.when(subject as never))) continue;
      if (lasts) lasting.push(...faults);
      else counted = faults;
      if (--rule.timesLeft === 0) this.#rules.delete(rule);
    }
    return [...counted, ...lasting];
  }
}

function faultsOf(plan: FaultPlan, target: Fault["target"], subject: HandshakeRecord | RequestRecord): Fault[] {
  if (typeof plan !== "function") return [plan].flat().filter((fault) => fault.target === target);
  return target === "request" ? [plan(subject as RequestRecord) ?? []].flat() : [];
}
