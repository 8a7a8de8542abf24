import "./timeline.css";
import type { ComponentChildren, VNode } from "preact";
import { useRef } from "preact/hooks";
import type { TurnView } from "../../api.js";
import { duration, moment, money, whole, words } from "../format.js";
import { Copyable } from "../parts/copyable.js";
import { Empty } from "../parts/notices.js";
import { Section } from "../parts/section.js";
import { linkTo } from "../route.js";
import { usePoll } from "../use-poll.js";
import { Ending } from "./ending.js";
import { Outcome } from "./outcome.js";
import { extentOf } from "./steps.js";
import { Timeline, TRANSPORTS } from "./timeline.js";

const POLL_MS = 1000;

export function TurnDetail({ id }: { id: string }): VNode {
  const ended = useRef<{ turn: TurnView }>(undefined);
  // An ended turn does not change, and stays on the page after the gateway has forgotten it.
  const source = usePoll<{ turn: TurnView }>(ended.current ? undefined : `turns/${id}`, POLL_MS);
  if (source.data && source.data.turn.outcome !== "running") ended.current = source.data;

  if (source.error?.status === 404) {
    return (
      <Empty title="This turn is gone">
        The gateway has restarted, the turn is too old, or another replica served it. Search the logs for{" "}
        <Copyable label="the request id" text={id} />
      </Empty>
    );
  }
  return (
    <Section title="Turn" source={{ ...source, data: ended.current ?? source.data }}>
      {({ turn }) => (
        <>
          <div class="card padded stack">
            <p class="turn-title">
              <Outcome turn={turn} /> <Copyable label="the request id" text={turn.id} />
            </p>
            <Ending turn={turn} />
            <Timeline turn={turn} />
          </div>
          <Facts turn={turn} />
        </>
      )}
    </Section>
  );
}

function Facts({ turn }: { turn: TurnView }): VNode {
  const { clientId, team, model, askedModel = model, call, via, dialect, connectionId, forkOf, tokens } = turn;
  const { from, to } = extentOf(turn);
  const search = (text: string, label = text): VNode => <a href={linkTo("turns", { search: text })}>{label}</a>;
  const facts: Record<string, ComponentChildren> = {
    Client: clientId && search(clientId),
    Team: team && search(team),
    Model: askedModel === model ? model : `${model}, in place of ${askedModel}`,
    Call: [
      call !== "unknown" && words(call),
      dialect !== "responses" && dialect && `in the ${dialect} dialect`,
      `over ${TRANSPORTS[via]}`,
    ]
      .filter(Boolean)
      .join(" "),
    Started: moment(from),
    "Whole time": duration(to - from),
    "First output": turn.firstOutputMs !== undefined && `after ${duration(turn.startedAt + turn.firstOutputMs - from)}`,
    Tokens:
      !!tokens?.total &&
      `${whole(tokens.input)} in (${whole(tokens.cached)} cached), ${whole(tokens.output)} out ` +
        `(${whole(tokens.reasoning)} reasoning)${turn.estimated ? ", estimated" : ""}`,
    Cost: !!tokens?.total && costOf(turn),
    Connection: connectionId && (
      <>
        <Copyable label="the connection id" text={connectionId} /> {search(connectionId, "Its turns")}
      </>
    ),
    "Forked from": forkOf && <a href={linkTo(`turns/${forkOf}`)}>{forkOf}</a>,
  };
  return (
    <dl class="card padded facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt class="muted small">{name}</dt>
              <dd class="name">{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function costOf({ cost, listPriced, unpriced }: TurnView): string {
  if (cost === undefined) return "unpriced";
  return money(cost) + (listPriced ? " at list prices" : "") + (unpriced ? `, without ${unpriced.join(", ")}` : "");
}
