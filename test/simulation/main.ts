import { once } from "node:events";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import { type Batch, type Findings, KINDS, type Kind, search } from "./search.js";

/** Each batch has its own seed, so what is run does not depend on the number of workers. */
const BATCH_SIZE = 1000;
const PROGRESS_EVERY = 100_000;

function wholeNumber(name: string, text: string, least: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  console.error(`--${name} must be a whole number of at least ${least}, not "${text}".`);
  process.exit(2);
}

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      count: { type: "string", default: "1000000" },
      seed: { type: "string", default: "1" },
      workers: { type: "string", default: String(availableParallelism()) },
      kind: { type: "string" },
      path: { type: "string" },
    },
  });
  const { path } = values;
  const kinds = (values.kind ? [values.kind] : Object.keys(KINDS)) as Kind[];
  if (!kinds.every((kind) => Object.hasOwn(KINDS, kind))) {
    console.error(`--kind must be one of ${Object.keys(KINDS).join(", ")}, not "${values.kind}".`);
    process.exit(2);
  }
  let left = path ? 1 : wholeNumber("count", values.count, 1);
  let seed = wholeNumber("seed", values.seed, 0);
  const total: Record<string, number> = {};
  const seconds = (): string => `${Math.round(process.uptime())} s`;

  const work = async (): Promise<void> => {
    const worker = new Worker(new URL(import.meta.url), { resourceLimits: { maxYoungGenerationSizeMb: 192 } });
    while (left > 0) {
      const kind = kinds[seed % kinds.length] as Kind;
      const batch: Batch = { kind, seed: seed++, count: Math.min(left, BATCH_SIZE), path };
      left -= batch.count;
      worker.postMessage(batch);
      const [{ tally, failure }] = (await once(worker, "message")) as [Findings];
      if (failure) {
        console.error(`${failure.violation}\n\n${failure.schedule}\n`);
        console.error(`Replay: npm run simulate -- --kind ${kind} --seed ${batch.seed} --path ${failure.path}`);
        process.exit(1);
      }
      for (const [name, count] of Object.entries(tally)) total[name] = (total[name] ?? 0) + count;
      if ((total.schedules ?? 0) % PROGRESS_EVERY === 0) console.log(`${total.schedules} schedules, ${seconds()}`);
    }
    await worker.terminate();
  };
  await Promise.all(Array.from({ length: wholeNumber("workers", values.workers, 1) }, work));
  for (const name of Object.keys(total).sort()) console.log(`${String(total[name]).padStart(10)}  ${name}`);
  console.log(`No promise was broken (${seconds()}).`);
}

if (isMainThread) await main();
else parentPort?.on("message", async (batch: Batch) => parentPort?.postMessage(await search(batch)));
