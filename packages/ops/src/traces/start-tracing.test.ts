import { json } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { completed, newTurn, play, saved, serve } from "../../test/fixtures.js";
import { startTracing, traceTurns } from "../index.js";

const TRACE_ID = "0af7651916cd43dd8448eb211c80319c";
const CALLER_ID = "b7ad6b7169203331";
const from = (traceparent) => newTurn({ headers: { traceparent } });
const attribute = ({ attributes }, name) => Object.values(attributes.find(({ key }) => key === name).value)[0];
const ms = (nanoseconds) => Number(BigInt(nanoseconds) / 1_000_000n);

/** Gives what a collector has received after `act` and a shutdown. */
async function collect(act, { path = "", status = 200 } = {}) {
  const posts = [];
  const origin = await serve(async (request, response) => {
    posts.push({ path: request.url, ...(await json(request)).resourceSpans[0] });
    response.writeHead(status).end("{}");
  });
  const tracing = startTracing({ endpoint: origin + path, serviceName: "edge" });
  await tracing.ready;
  act(traceTurns());
  await tracing.shutdown();
  return { posts, spans: posts.flatMap(({ scopeSpans }) => scopeSpans[0].spans) };
}

describe("tracing", () => {
  it("exports a turn under its caller, and its attempts under it, at their own times", async () => {
    const summary = saved();
    const { posts, spans } = await collect((observer) =>
      observer.ended(summary, from(`00-${TRACE_ID}-${CALLER_ID}-01`)),
    );
    const [first, second, turn] = spans;
    expect(attribute(posts[0].resource, "service.name")).toBe("edge");
    expect(turn).toMatchObject({ name: "turn", traceId: TRACE_ID, parentSpanId: CALLER_ID });
    expect(attribute(turn, "turnpike.saved")).toBe(true);
    expect(first).toMatchObject({ name: "attempt", parentSpanId: turn.spanId, status: { code: 2 } });
    expect(attribute(first, "error.type")).toBe("overloaded");
    const times = [second.startTimeUnixNano, second.events[0].timeUnixNano, second.endTimeUnixNano];
    expect(times.map((time) => ms(time) - summary.startedAt)).toEqual([100, 200, 300]);
    expect(JSON.stringify(posts)).not.toContain("SECRET");
  });

  it("follows a caller that does not sample, and starts a new trace for a malformed header", async () => {
    const { spans } = await collect((observer) => {
      observer.ended(completed({ id: "unsampled" }), from(`00-${TRACE_ID}-${CALLER_ID}-00`));
      observer.ended(completed({ id: "malformed" }), from("nonsense"));
    });
    const turns = spans.filter(({ name }) => name === "turn");
    expect(turns.map((turn) => [attribute(turn, "turnpike.request_id"), turn.parentSpanId])).toEqual([
      ["malformed", undefined],
    ]);
  });

  it.each(["", "/", "/v1/traces"])("posts to /v1/traces for the endpoint path '%s'", async (path) => {
    const { posts } = await collect((observer) => play(observer, completed()), { path });
    expect(posts.map((post) => post.path)).toEqual(["/v1/traces"]);
  });

  it("shuts down without an error when the collector refuses the spans", async () => {
    const { posts } = await collect((observer) => play(observer, completed()), { status: 400 });
    expect(posts).toHaveLength(1);
  });
});
