import { readdirSync, readFileSync } from "node:fs";
import type { Profiler } from "node:inspector";
import { basename, join } from "node:path";

const SHOWN_FUNCTIONS = 30;

/** For each profile in `dir`, its path and the functions with most self time from `fromUs` on the monotonic clock. */
export function describeProfiles(dir: string, fromUs: number): string {
  const files = readdirSync(dir).map((name) => join(dir, name));
  return files.flatMap((file) => [file, ...topFunctions(JSON.parse(readFileSync(file, "utf8")), fromUs)]).join("\n");
}

function topFunctions({ nodes, startTime, samples = [], timeDeltas = [] }: Profiler.Profile, fromUs: number): string[] {
  const names = new Map(nodes.map(({ id, callFrame }) => [id, nameOf(callFrame)]));
  const counts = new Map<string, number>();
  let atUs = startTime;
  let total = 0;
  samples.forEach((id, index) => {
    atUs += timeDeltas[index] ?? 0;
    const name = names.get(id) ?? "";
    if (atUs < fromUs || /^(\(idle\)|sleepOutPeriod)/.test(name)) return;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    total++;
  });
  const top = [...counts].sort(([, a], [, b]) => b - a).slice(0, SHOWN_FUNCTIONS);
  return top.map(([name, count]) => `${((100 * count) / total).toFixed(1).padStart(6)}%  ${name}`);
}

function nameOf({ functionName, url, lineNumber }: Profiler.ProfileNode["callFrame"]): string {
  return (functionName || "(anonymous)") + (url && `  ${basename(url)}:${lineNumber + 1}`);
}
