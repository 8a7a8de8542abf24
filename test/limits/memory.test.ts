import { readFileSync } from "node:fs";
import { limitsOf, parseConfig } from "@turnpike/config";
import { expect, it, onTestFinished, vi } from "vitest";

const MIB = 2 ** 20;
const limitsFor = (limits?) =>
  limitsOf(parseConfig({ accounts: [{ id: "a", kind: "openai", apiKey: "unused" }], limits }, "/"));

it("lowers the limits that are not set to fit the container, and no others", () => {
  const container = vi.spyOn(process, "constrainedMemory").mockReturnValue(512 * MIB);
  onTestFinished(() => container.mockRestore());
  const small = limitsFor({ memory: "512MiB" });
  expect(limitsFor()).toEqual(small);
  expect(limitsFor({ maxHistory: "1GiB" })).toEqual({ ...small, maxHistoryBytes: 1024 * MIB });
});

it("gives each size of container the limits that the docs state", () => {
  const page = readFileSync(new URL("../../docs/limits.md", import.meta.url), "utf8");
  const rows = [...page.matchAll(/^\| (\d+ [MG]iB)(?: or more)? \| (.+) \|$/gm)];
  const size = (bytes) => (bytes >= 1024 * MIB ? `${bytes / 1024 / MIB} GiB` : `${Math.floor(bytes / MIB)} MiB`);
  expect(rows).toHaveLength(4);
  for (const [, memory, stated] of rows) {
    const { maxHistoryBytes, maxInFlightBytes, maxMessageBytes, maxConnections } = limitsFor({ memory });
    const sizes = [maxHistoryBytes, maxInFlightBytes, maxMessageBytes].map(size);
    expect([...sizes, maxConnections.toLocaleString("en-US")].join(" | ")).toBe(stated);
  }
});
