import { expect, it, onTestFinished, vi } from "vitest";
import { playScenes } from "./play-scenes.js";
import { SCENES } from "./scenes.js";

it("fails, and draws no moral, when a scene does not go as it says", async () => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  const withoutItsFault = { ...SCENES[1], script: () => {} };

  await expect(playScenes([withoutItsFault])).rejects.toThrow(withoutItsFault.title);
  expect(log.mock.calls.join("\n")).toContain("✗ Expected");
  expect(log.mock.calls.join("\n")).not.toContain(withoutItsFault.moral);
});
