// Loaded into the gateway's process. On SIGUSR2 it prints what the process has used, and what is left after a collection.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const STATUS = "/proc/self/status";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");
let ownCpuMs = 0;

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** On Linux `maxRSS` starts at the parent's size. */
function peakKibibytes() {
  if (!existsSync(STATUS)) return process.resourceUsage().maxRSS;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, "utf8"))[1]);
}

process.on("SIGUSR2", () => {
  const before = cpuMs();
  // Buffers are freed by the collection after the one that finds them dead.
  collect();
  collect();
  const { rss, heapUsed, external } = process.memoryUsage();
  const usage = {
    cpuMs: before - ownCpuMs,
    peakRssBytes: peakKibibytes() * 1024,
    rssBytes: rss,
    liveBytes: heapUsed + external,
    descriptors: readdirSync("/dev/fd").length,
    timers: process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length,
  };
  ownCpuMs += cpuMs() - before;
  console.error(`probe ${JSON.stringify(usage)}`);
});
