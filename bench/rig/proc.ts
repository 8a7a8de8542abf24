import { readdirSync, readFileSync, writeFileSync } from "node:fs";

/** USER_HZ is 100 on every Linux that Node runs on. */
const MS_PER_TICK = 10;

/** The cores that this process may use. */
export function allowedCores(): number[] {
  const list = /Cpus_allowed_list:\s*(\S+)/.exec(read("self/status"))?.[1] ?? "0";
  return list.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

/** User and kernel time so far, of every thread of the process and of its descendants. */
export function cpuMs(pid: number): number {
  return sumOverFamily(pid, (member) => {
    const threads = readdirSync(`/proc/${member}/task`);
    const liveMs = sum(threads.map((thread) => Number.parseFloat(read(`${member}/task/${thread}/schedstat`)) / 1e6));
    const [user = 0, kernel = 0, ...reapedChildren] = statFields(member).slice(11, 15);
    // schedstat is exact but forgets threads that have ended. The ticks are coarse and forget nothing.
    return Math.max(liveMs, (user + kernel) * MS_PER_TICK) + sum(reapedChildren) * MS_PER_TICK;
  });
}

/** Resident memory: now (`VmRSS`), or at its highest since `resetPeak` (`VmHWM`). */
export function memoryKib(pid: number, field: "VmRSS" | "VmHWM"): number {
  const pattern = new RegExp(`${field}:\\s*(\\d+)`);
  return sumOverFamily(pid, (member) => Number(pattern.exec(read(`${member}/status`))?.[1] ?? 0));
}

export function resetPeak(pid: number): void {
  for (const member of family(pid)) writeFileSync(`/proc/${member}/clear_refs`, "5");
}

function sumOverFamily(pid: number, measure: (member: number) => number): number {
  return sum(family(pid).map(measure));
}

function family(pid: number): number[] {
  const pids = readdirSync("/proc").map(Number).filter(Boolean);
  const parents = new Map(pids.map((other) => [other, statFields(other)[1]]));
  const members = [pid];
  for (const member of members) members.push(...pids.filter((other) => parents.get(other) === member));
  return members;
}

/** The fields after the program's name, which may itself hold spaces. */
function statFields(pid: number): number[] {
  const stat = read(`${pid}/stat`);
  return stat
    .slice(stat.lastIndexOf(")") + 2)
    .split(" ")
    .map(Number);
}

/** Empty for a process or thread that has just ended. */
function read(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "latin1");
  } catch {
    return "";
  }
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + (value || 0), 0);
}
