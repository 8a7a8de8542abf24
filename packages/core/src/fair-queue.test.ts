import { expect, it } from "vitest";
import { FairQueue } from "./fair-queue.js";

/** An item's first letter is its client. */
function queueOf(items) {
  const queue = new FairQueue();
  for (const item of items.split(" ")) queue.add(item[0], item);
  return queue;
}

function drain(queue) {
  const served = [];
  for (let item = queue.peek(); item; item = queue.peek()) {
    served.push(item);
    queue.delete(item[0], item);
    queue.rotate(item[0]);
  }
  return served.join(" ");
}

it("serves clients in turn, and each client's items in order", () => {
  expect(drain(queueOf("a1 a2 a3 a4 b1 b2 c1"))).toBe("a1 b1 c1 a2 b2 a3 a4");
});

it("keeps the others' places when items leave, or are added twice", () => {
  const queue = queueOf("a1 a2 a3 b1 c1 c2 a1");
  for (const item of ["a2", "b1", "c2", "c2", "d1"]) queue.delete(item[0], item);
  expect([queue.size, drain(queue), queue.size]).toEqual([3, "a1 c1 a3", 0]);
});

it("finds each client's oldest item, and the newest of the client with the most", () => {
  const queue = queueOf("a1 b1 b2 b3 a2 c1");
  expect([queue.oldestOfEachClient(), queue.newestOfHeaviestClient()]).toEqual([["a1", "b1", "c1"], "b3"]);
  for (const item of ["b1", "b3"]) queue.delete("b", item);
  expect([queue.oldestOfEachClient(), queue.newestOfHeaviestClient()]).toEqual([["a1", "b2", "c1"], "a2"]);
});
