import { withVirtualTime } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { DAY_MS } from "./entry.js";
import { Replica } from "./replica.js";

it("keeps a durable deletion for good, unless what it deleted would have expired anyway", () =>
  withVirtualTime(async (time) => {
    const replica = new Replica();
    const keys = replica.map("keys", { durable: true });
    keys.set("lasting", 1);
    keys.set("borrowed", 1, 30_000);
    for (const key of ["lasting", "borrowed", "unseen"]) keys.delete(key);
    await time.advance(2 * DAY_MS);
    const kept = replica.spaces.get("map:keys").snapshot();
    expect(kept.map(({ key }) => key)).toEqual(["lasting", "unseen"]);
  }));
