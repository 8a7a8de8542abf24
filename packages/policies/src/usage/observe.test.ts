import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { collect, textResponse, turnFor } from "@turnpike/testkit";
import { from } from "rxjs";
import { expect, it } from "vitest";
import { observe } from "../index.js";

const MIB = 2 ** 20;

function liveBytes() {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  return process.memoryUsage().heapUsed;
}

it("gives observers a summary that does not keep a huge model name in memory", async () => {
  const summaries = [];
  const observers = [{ ended: (summary) => summaries.push(summary) }];
  const handler = observe({ observers })(() => from(textResponse("ok")));
  const before = liveBytes();
  for (let turn = 0; turn < 32; turn++) await collect(handler(turnFor({ model: `${turn}`.padEnd(MIB, "x") })));
  expect(liveBytes() - before).toBeLessThan(16 * MIB);
  expect(summaries[7].model).toBe("7".padEnd(128, "x"));
});
