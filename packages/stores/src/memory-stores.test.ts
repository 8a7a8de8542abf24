import { describe, expect, it } from "vitest";
import { behavesLikeStores } from "../test/behaviour.js";
import { OWNER } from "../test/fixtures.js";
import { memoryStores } from "./index.js";

describe("memoryStores", () => {
  behavesLikeStores(async () => memoryStores());

  it("forgets the oldest owner beyond its bound", async () => {
    const { owners } = memoryStores();
    for (let id = 0; id <= 100_000; id++) void owners.put(`resp_${id}`, OWNER);
    expect([await owners.get("resp_0"), await owners.get("resp_1")]).toEqual([undefined, OWNER]);
  });
});
