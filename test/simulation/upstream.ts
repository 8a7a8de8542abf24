import { type EventJson, generates, TURN_STATE } from "@turnpike/core";
import type { Send, SimItem, SimTurn, World } from "./world.js";

export interface Body {
  readonly input: readonly SimItem[];
  readonly previous_response_id?: string;
  readonly store?: boolean;
  readonly generate?: boolean;
  readonly client_metadata?: Readonly<Record<string, string>>;
}

/** The model behind every account: it works out the context that a request gives it, and answers. */
export class Upstream {
  readonly #world: World;
  readonly #contexts = new Map<string, readonly SimItem[]>();

  constructor(world: World) {
    this.#world = world;
  }

  /** The context that the model sees, which must be the one that the client meant. */
  read(turn: SimTurn, { account }: Send, body: Body, lastResponseId: string | undefined): readonly SimItem[] {
    const parentId = body.previous_response_id;
    const { storedOn } = this.#world;
    if (parentId !== undefined && parentId !== lastResponseId && storedOn.get(parentId) !== account.id)
      this.#world.broke(4, turn, "a delta went to a connection that never had its parent");
    if (turn.parent && turn.parent.client !== turn.session.client)
      this.#world.broke(4, turn, "a turn that names another client's response went upstream");
    if (!generates(turn.call)) {
      if (turn.parent?.accountId !== account.id)
        this.#world.broke(4, turn, "it went to an account that lacks its response");
      return [];
    }
    const state = body.client_metadata?.[TURN_STATE];
    if (state !== undefined && state !== account.id)
      this.#world.broke(4, turn, "another account's turn state went upstream");

    const context = [...(this.#contexts.get(parentId ?? "") ?? []), ...body.input];
    const counts = ({ type }: SimItem): boolean => type !== "reasoning" || !turn.session.hadReasoningRejected;
    const [seen, meant] = [context, turn.context].map((items) => textOf(items.filter(counts)));
    if (seen !== meant) this.#world.broke(4, turn, `the model saw [${seen}] in place of [${meant}]`);
    return context;
  }

  /** Records a response as it ends. */
  keep(id: string, { account, said }: Send, body: Body, context: readonly SimItem[]): void {
    const isStored = account.plan.stores && body.store !== false && body.generate !== false;
    this.#contexts.set(id, [...context, ...said]);
    if (isStored) this.#world.storedOn.set(id, account.id);
  }
}

export function textOf(items: readonly SimItem[]): string {
  return items.map(({ text }) => text).join(" ");
}

/** The events of an answer before its terminal one. */
export function answerTo({ plan, call }: SimTurn, { account }: Send, id: string): EventJson[] {
  if (!call.streams) return [];
  const events: EventJson[] = [
    { type: "response.created", response: { id } },
    { type: "response.metadata", headers: { [TURN_STATE]: account.id } },
  ];
  if (plan.move === "prewarm") return events;
  if (plan.answer === "longPreamble")
    for (let count = 0; count < 15; count++) events.push({ type: "response.in_progress" });
  const done = (item: SimItem): EventJson => ({ type: "response.output_item.done", item });
  if (plan.answer === "emptyItemFirst") events.push({ type: "response.output_item.added", item: { type: "message" } });
  if (plan.answer === "reasoning")
    events.push(done({ type: "reasoning", text: `thought:${id}`, encrypted_content: "x" }));
  events.push(
    { type: "response.output_text.delta", delta: "This is a secret" },
    done({ type: "message", id: "msg", text: `said:${id}` }),
  );
  return events;
}
