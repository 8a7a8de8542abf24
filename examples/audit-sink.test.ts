import { readFileSync } from "node:fs";
import { join } from "node:path";
import { collect, fakeUpstream, testPipeline, textResponse, turnFor } from "turnpike/testkit";
import { expect, it } from "vitest";
import { scratchDir } from "../test/support/index.js";
import { auditSink } from "./audit-sink.js";

it("has every turn's line in the file, and no content, once the gateway has closed", async () => {
  const path = join(scratchDir({}), "audit.jsonl");
  const { observer, close } = await auditSink(path).setup(undefined, { logger: console });
  const upstream = fakeUpstream(() => textResponse("The answer."));
  const pipeline = testPipeline({ upstream: upstream.handler, observers: [observer], close });
  const turns = [turnFor({ input: "The question." }), turnFor()];
  for (const turn of turns) await collect(pipeline.handler(turn));
  await pipeline.close();

  const text = readFileSync(path, "utf8");
  expect(
    text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).id),
  ).toEqual(turns.map(({ id }) => id));
  expect(text).not.toMatch(/question|answer/);
});
