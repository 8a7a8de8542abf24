import { type Answer, errors, faults, type MockUpstream, type RequestFault, startMockUpstream } from "turnpike/testkit";
import { TextSource } from "../data/text.js";
import { stamp } from "../data/time-stamp.js";
import { expose } from "../rig/remote.js";
import type { AnswerShape } from "../traffic.js";

interface Waits {
  readonly usualMs: number;
  readonly stallMs: number;
  readonly stallsOneIn: number;
}

export interface MockSettings {
  /** Agrees to permessage-deflate. Default: declines it. */
  readonly deflate?: boolean;
  readonly tls?: boolean;
  /** Default: 2. */
  readonly accounts?: number;
  /** Answers every other request with a 500, so that each turn of a lone client fails over once. */
  readonly failsFirstTries?: boolean;
  /** How long each request waits between its preamble and its output. Which ones stall is drawn at random. */
  readonly waits?: Waits;
}

export interface Upstream {
  /** The URL before `/responses`. */
  readonly baseUrl: string;
  readonly apiKeys: readonly string[];
}

/** Beside the fields that every delta has, this much text makes an event of about 200 bytes. */
const DELTA_CHARACTERS = 40;
/** Answers take turns, so that deflate never finds the last one in its window. */
const TEXT_CHARACTERS = 200_000;

export class Mock {
  #answers: Answer[] = [];
  #turns = 0;
  #mock: MockUpstream | undefined;

  async start({ deflate = false, tls, accounts: count = 2, failsFirstTries, waits }: MockSettings): Promise<Upstream> {
    const respond = (): Answer => this.#answers[this.#turns++ % this.#answers.length] as Answer;
    const mock = await startMockUpstream({
      record: false,
      deflate,
      tls,
      respond,
      maxStoredResponses: 8,
      acceptForeignEncryptedContent: true,
    });
    this.#mock = mock;
    const accounts = Array.from({ length: count }, (_, index) => mock.account(`a${index}`));
    let tries = 0;
    for (const account of failsFirstTries ? accounts : []) {
      account.always(faults.error(errors.serverError()), () => tries++ % 2 === 0);
    }
    for (const account of waits ? accounts : []) account.always(waitBeforeOutput(waits as Waits));
    return { baseUrl: mock.account("a0").baseUrl, apiKeys: accounts.map(({ apiKey }) => apiKey) };
  }

  /** Resets every upstream socket. */
  killSockets(): void {
    this.#mock?.killSockets();
  }

  answerWith({ deltas, paceMs, isStamped, eventsPerWrite, imageBytes, callsTool }: AnswerShape): void {
    const text = new TextSource("answers");
    const piece = (): string => [...text.code(DELTA_CHARACTERS)].slice(0, DELTA_CHARACTERS).join("");
    const pieces = (): string[] => Array.from({ length: deltas }, piece);
    const items = imageBytes ? [{ id: "ig_1", type: "image_generation_call", result: text.base64(imageBytes) }] : [];
    this.#answers = Array.from({ length: Math.ceil(TEXT_CHARACTERS / DELTA_CHARACTERS / deltas) }, () => ({
      pieces: isStamped ? stampedWhenRead(pieces()) : pieces(),
      toolCalls: callsTool ? [{ name: "exec_command", arguments: { cmd: piece() } }] : [],
      items,
      paceMs,
      eventsPerWrite,
    }));
  }
}

/** The mock reads each piece just before it sends it. */
function stampedWhenRead(pieces: readonly string[]): Iterable<string> {
  return {
    *[Symbol.iterator]() {
      for (const piece of pieces) yield stamp(piece);
    },
  };
}

function waitBeforeOutput({ usualMs, stallMs, stallsOneIn }: Waits): RequestFault {
  const [usual, stall] = [faults.hold(usualMs, "preamble"), faults.hold(stallMs, "preamble")];
  return { ...usual, run: (exchange) => (Math.random() * stallsOneIn < 1 ? stall : usual).run(exchange) };
}

expose(new Mock());
