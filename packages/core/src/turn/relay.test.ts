import { fakeUpstream, textResponse, turnFor, watch } from "@turnpike/testkit";
import { Observable, Subject } from "rxjs";
import { expect, it } from "vitest";
import { relay } from "../index.js";

const policy = (hooksFor) => (next) => (turn) =>
  new Observable((subscriber) => relay(next, turn, subscriber, hooksFor(subscriber)));
const noting = (types, skipsDeltas) =>
  policy((subscriber) => ({
    skipsDeltas,
    next: (event) => {
      types.push(event.type);
      subscriber.next(event);
    },
  }));
const deltasIn = (types) => types.filter((type) => type.endsWith(".delta")).length;

it("lets deltas skip only the hooks that say so, and keeps their order", () => {
  const events = textResponse("one two three");
  const [outer, middle, inner] = [[], [], []];
  const handler = noting(outer, true)(noting(middle)(noting(inner, true)(fakeUpstream(events).handler)));
  expect(watch(handler(turnFor())).events).toEqual(events);
  expect([outer, middle, inner].map(deltasIn)).toEqual([1, 3, 1]);
});

it("releases the inner handler before the error hook runs", () => {
  const source = new Subject();
  const order = [];
  const upstream = () =>
    new Observable((subscriber) => {
      source.subscribe(subscriber);
      return () => order.push("released");
    });
  watch(policy(() => ({ error: (failure) => order.push(failure.name) }))(upstream)(turnFor()));
  source.error(new Error("Broken."));
  expect(order).toEqual(["released", "TurnFailure"]);
});

it("fails the turn and cancels the upstream when a hook throws, and passes nothing on after that", () => {
  const upstream = fakeUpstream();
  let calls = 0;
  const seen = watch(policy(() => ({ next: () => JSON.parse(`{${calls++}`) }))(upstream.handler)(turnFor()));
  upstream.emit(...textResponse("hello").slice(0, 3));
  expect([seen.state, upstream.cancellations, calls]).toEqual(["failed", 1, 1]);
});
