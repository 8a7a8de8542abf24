import { setTimeout as sleep } from "node:timers/promises";
import {
  connectClient,
  type Json,
  PAIRS,
  type RunningTurn,
  type TestClient,
  type TurnResult,
  transcript,
  userMessage,
} from "@turnpike/testkit";
import type { Entry, Ledger } from "./ledger.js";
import { chance, pick } from "./random.js";

export const TURN_DEADLINE_MS = 60_000;
const MAX_TURNS = 16;
const SLOW_CLIENT_MS = 200;
/** Few, so that different clients and conversations use the same name at once. */
const SESSION_NAMES = 64;

/** Each client may use only the accounts of one transport. */
export const CLIENTS = ["websocket", "sse"].flatMap((upstream) =>
  ["red", "green", "blue"].map((name) => ({ id: `${name}-${upstream}`, key: `tp-soak-${name}-${upstream}`, upstream })),
);

export interface Stage {
  readonly url: string;
  readonly ledger: Ledger;
  /** Clients that fell silent. They stay open, so the gateway has to find them out. */
  readonly silent: TestClient[];
  /** Takes one turn from the run's count, if any is left. */
  takeTurn(): boolean;
}

/** Runs one conversation, by follow-ups or by resending everything. After a failed turn it goes on from the one before. */
export async function converse(stage: Stage, name: string): Promise<void> {
  const { url, ledger } = stage;
  const { client: via, upstream } = pick(PAIRS, name, "pair");
  const { id: clientId, key } = pick(
    CLIENTS.filter((client) => client.upstream === upstream),
    name,
    "client",
  );
  const followsUp = chance(name, "style") < 0.7;
  // Over HTTP on both legs, only a stored response can be followed.
  const store = followsUp && via === "sse" && upstream === "sse";
  const headers = { "session-id": `session-${Math.floor(chance(name, "session") * SESSION_NAMES)}` };
  const client = await connectClient({ url, key, via, headers, deflate: chance(name, "deflate") < 0.2 });
  const items: Json[] = [];
  let parent: string | undefined;

  for (let index = 0; index < chance(name, "length") * MAX_TURNS && stage.takeTurn(); index++) {
    const tag = `${name}.${index}`;
    const asked = userMessage(tag);
    const input = followsUp ? { input: [asked], previous_response_id: parent } : { input: [...items, asked] };
    const entry = ledger.open({ tag, clientId, via, context: transcript([...items, asked]), misbehave: undefined });
    const ending = await watchTurn(client.start({ store, ...input }), entry);
    if (typeof ending === "string") {
      if (ending === "late") ledger.flag(1, entry, "did not end within its deadline");
      ledger.close(entry, "left");
      if (ending !== "silent") break;
      stage.silent.push(client);
      return;
    }
    ledger.judge(entry, ending);
    if (client.socket && client.socket.events.at(-1) !== ending.terminal) ledger.flag(1, entry, "had a stray event");
    if (entry.outcome !== "completed") continue;
    items.push(asked, ...ending.output);
    parent = ending.responseId;
  }
  client.close();
}

function watchTurn(turn: RunningTurn, entry: Entry): Promise<TurnResult | "gone" | "silent" | "late"> {
  return new Promise((resolve) => {
    const watchdog = setTimeout(resolve, TURN_DEADLINE_MS + 5000, "late").unref();
    const end = (ending: TurnResult | "gone" | "silent"): void => {
      clearTimeout(watchdog);
      resolve(ending);
    };
    turn.result.then(end);
    entry.misbehave = (how) => {
      const leave = (): void => end("gone");
      if (how === "gone") leave();
      else if (how === "gone after output") turn.next("response.output_text.delta").then(leave, leave);
      else turn.pause();
      if (how === "silent") end("silent");
      if (how === "slow") sleep(SLOW_CLIENT_MS).then(turn.resume);
    };
  });
}
