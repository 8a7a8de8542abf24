import { type EventJson, TURN_STATE } from "@turnpike/core";
import type { Send, SimItem, SimTurn, World } from "./world.js";

export interface Body {
  readonly input: readonly SimItem[];
  readonly previous_response_id?: string;
  readonly store?: boolean;
  readonly generate?: boolean;
  readonly client_metadata?: Readonly<Record<string, string>>;
}

interface Kept {
  readonly context: readonly SimItem[];
  /** The account that can load it. Without one, only its socket has it. */
  readonly storedOn: string | undefined;
}

/** The model behind every account: it works out the context that a request gives it, and answers. */
export class Upstream {
  readonly #world: World;
  readonly #responses = new Map<string, Kept>();

  constructor(world: World) {
    this.#world = world;
  }

  /** The context that the model sees, which must be the one that the client meant. */
  read(turn: SimTurn, { account }: Send, body: Body, lastResponseId: string | undefined): readonly SimItem[] {
    const parentId = body.previous_response_id;
    const parent = parentId === undefined ? undefined : this.#responses.get(parentId);
    if (parentId !== undefined && parentId !== lastResponseId && parent?.storedOn !== account.id)
      this.#world.broke(4, turn, "a delta went to a connection that never had its parent");
    if (turn.parent && turn.parent.client !== turn.session.client)
      this.#world.broke(4, turn, "a follow-up to another client's response went upstream");
    const state = body.client_metadata?.[TURN_STATE];
    if (state !== undefined && state !== account.id)
      this.#world.broke(4, turn, "another account's turn state went upstream");

    const context = [...(parent?.context ?? []), ...body.input];
    const counts = ({ type }: SimItem): boolean => type !== "reasoning" || !turn.session.hadReasoningRejected;
    const [seen, meant] = [context, turn.context].map((items) => textOf(items.filter(counts)));
    if (seen !== meant) this.#world.broke(4, turn, `the model saw [${seen}] in place of [${meant}]`);
    return context;
  }

  /** Records a response as it ends. */
  keep(id: string, { account, said }: Send, body: Body, context: readonly SimItem[]): void {
    const isStored = account.plan.stores && body.store !== false && body.generate !== false;
    this.#responses.set(id, { context: [...context, ...said], storedOn: isStored ? account.id : undefined });
  }
}

export function textOf(items: readonly SimItem[]): string {
  return items.map(({ text }) => text).join(" ");
}

/** The events of an answer before its terminal one. */
export function answerTo({ plan }: SimTurn, { account }: Send, id: string): EventJson[] {
  const events: EventJson[] = [
    { type: "response.created", response: { id } },
    { type: "response.metadata", headers: { [TURN_STATE]: account.id } },
  ];
  if (plan.move === "prewarm") return events;
  if (plan.answer === "longPreamble") for (let count = 0; count < 15; count++) events.push({ type: "keepalive" });
  const done = (item: SimItem): EventJson => ({ type: "response.output_item.done", item });
  if (plan.answer === "reasoning")
    events.push(done({ type: "reasoning", text: `thought:${id}`, encrypted_content: "x" }));
  events.push({ type: "response.output_text.delta" }, done({ type: "message", id: "msg", text: `said:${id}` }));
  return events;
}
