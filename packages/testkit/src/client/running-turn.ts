import type { IncomingHttpHeaders } from "node:http";
import { textOf } from "../items.js";
import type { Json } from "../json.js";

/** All that a client saw of one turn. */
export interface TurnResult {
  /** The HTTP status. On a socket: that of a refused handshake or an error frame, else 200. 0 if no reply came. */
  status: number;
  /** On a socket, those of the handshake and of an error frame. */
  headers: IncomingHttpHeaders;
  /** A plain JSON reply counts as one terminal event; an HTTP error as none. */
  events: Json[];
  /** The text deltas, joined, so that repeated output shows. Without deltas, the text of `output`. */
  text: string;
  /** The items of the `output_item.done` events, or without those, of the terminal event. */
  output: Json[];
  responseId: string | undefined;
  /** The terminal event; undefined after an HTTP error or a break. */
  terminal: Json | undefined;
  /** The error object, in whichever form it came. A turn cut short has the code `connection_closed`. */
  error: Json | undefined;
  /** Set if the WebSocket closed during the turn. */
  closeCode?: number;
}

export interface ReadControls {
  /** Stops reading from the network, as a slow client does. On a socket this holds for all its turns. */
  pause(): void;
  resume(): void;
  /** Drops the connection, as Codex does on cancel. */
  abort(): void;
}

/** A turn in flight. */
export interface RunningTurn extends ReadControls {
  /** The events so far. */
  readonly events: Json[];
  /** Never rejects: a failure is in `error`. */
  readonly result: Promise<TurnResult>;
  /** The next unread event, skipping to `type` if given. Rejects if the turn ends first. */
  next(type?: string): Promise<Json>;
}

const TERMINAL_TYPES = new Set(["response.completed", "response.incomplete", "response.failed", "error"]);

export function isTerminal(event: Json): boolean {
  return TERMINAL_TYPES.has(event.type);
}

type Ending = Pick<TurnResult, "status" | "headers" | "closeCode"> & { error?: Json };

/** Gathers a turn's events for a client of any form. */
export class TurnCollector {
  readonly turn: RunningTurn;
  readonly #events: Json[] = [];
  readonly #waiters: (() => void)[] = [];
  #resolve!: (result: TurnResult) => void;
  #ended = false;
  #read = 0;

  constructor(controls: ReadControls) {
    const result = new Promise<TurnResult>((resolve) => {
      this.#resolve = resolve;
    });
    this.turn = { ...controls, events: this.#events, result, next: (type) => this.#next(type) };
  }

  add(event: Json): void {
    this.#events.push(event);
    for (const wake of this.#waiters.splice(0)) wake();
  }

  end(ending: Ending): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#resolve(summarise(this.#events, ending));
    for (const wake of this.#waiters.splice(0)) wake();
  }

  async #next(type: string | undefined): Promise<Json> {
    for (;;) {
      const event = this.#events[this.#read];
      if (event) {
        this.#read++;
        if (type === undefined || event.type === type) return event;
      } else if (this.#ended) {
        const { status, error } = await this.turn.result;
        throw new Error(`The turn ended before ${type ?? "another event"}: ${JSON.stringify({ status, error })}`);
      } else {
        await new Promise<void>((wake) => this.#waiters.push(wake));
      }
    }
  }
}

function summarise(events: Json[], ending: Ending): TurnResult {
  const ofType = (type: string): Json[] => events.filter((event) => event.type === type);
  const terminal = events.findLast(isTerminal);
  const done = ofType("response.output_item.done").map((event) => event.item);
  const output: Json[] = done.length > 0 ? done : (terminal?.response?.output ?? []);
  const deltas = ofType("response.output_text.delta").map((event) => event.delta);
  const text = (deltas.length > 0 ? deltas : output.map(textOf)).join("");
  const responseId = events.findLast((event) => event.response?.id)?.response.id;
  return { ...ending, events, text, output, responseId, terminal, error: ending.error ?? errorOf(terminal) };
}

function errorOf(terminal: Json | undefined): Json | undefined {
  if (!terminal) return { code: "connection_closed", message: "The turn ended without a terminal event." };
  return terminal.type === "error" ? (terminal.error ?? terminal) : (terminal.response?.error ?? undefined);
}
