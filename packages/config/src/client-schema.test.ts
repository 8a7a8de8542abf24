import { describe, expect, it } from "vitest";
import { parseConfig } from "./parse-config.js";

function clientWith(settings: object) {
  const accounts = [{ id: "a", kind: "openai", apiKey: "sk-a" }];
  return parseConfig({ accounts, clients: [{ id: "app", key: "tpk_1", ...settings }] }, "/").clients?.[0];
}

describe("a client's settings", () => {
  it.each([
    ["2030-06-30", "2030-06-30T00:00:00.000Z"],
    ["2030-06-30T17:00:00Z", "2030-06-30T17:00:00.000Z"],
    ["2030-06-30 17:00", "2030-06-30T17:00:00.000Z"],
    ["2030-06-30 17:00:05 UTC", "2030-06-30T17:00:05.000Z"],
    ["2030-06-30T17:00:00.123456+02:00", "2030-06-30T15:00:00.123Z"],
    [" 2030-06-30t17:00:00-0530 ", "2030-06-30T22:30:00.000Z"],
  ])("reads expiresAt %s", (expiresAt, instant) => {
    expect(clientWith({ expiresAt })?.expiresAt).toBe(Date.parse(instant));
  });

  it.each(["2030-02-30", "2030-13-01", "06/07/2030", "2030-06-30T25:00", "tomorrow", "", 1900000000])(
    "refuses expiresAt %s, and says what it must be",
    (expiresAt) => expect(() => clientWith({ expiresAt })).toThrow(/expiresAt.*an ISO date or time/),
  );

  it("takes a maxConcurrent of 1 or more", () => {
    expect(clientWith({ maxConcurrent: "4" })?.maxConcurrent).toBe(4);
    expect(() => clientWith({ maxConcurrent: 0 })).toThrow(/maxConcurrent.*1 or more/);
  });
});
