import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Stores } from "@turnpike/core";
import { openStores, type StoresOptions } from "@turnpike/stores";
import { expect, onTestFinished } from "vitest";

export const OWNER = { clientId: "ci", accountId: "a" };
export const TOMORROW = Date.now() + 86_400_000;

export const eventually = <Value>(read: () => Value) => expect.poll(read, { timeout: 20_000, interval: 20 });

export const turnsIn = async (stores: Stores) => (await stores.usage.totals({ by: [] }))[0]?.turns ?? 0;

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), "turnpike-stores-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Stores that are closed when the test ends, with what they logged. */
export async function open(options: Partial<StoresOptions> = {}) {
  const logs: { level: string; fields: object; message: string }[] = [];
  const log = (level: string) => (fields: object, message: string) => void logs.push({ level, fields, message });
  const stateDir = options.stateDir ?? tempFolder();
  const logger = { info: log("info"), warn: log("warn"), error: log("error") };
  const stores = await openStores({ ...options, stateDir, logger });
  onTestFinished(() => stores.close().catch(() => {}));
  const keys = stores.map<string>("keys", { durable: true });
  return { ...stores, stateDir, keys, logs, levels: () => logs.map(({ level }) => level) };
}

/** Takes a lock, and resolves with the function that gives it back. */
export function holdLock({ locks }: Stores, name: string) {
  return new Promise<() => Promise<void>>((resolve, reject) => {
    const done: Promise<void> = locks.run(
      name,
      () =>
        new Promise<void>((finish) =>
          resolve(() => {
            finish();
            return done;
          }),
        ),
    );
    done.catch(reject);
  });
}
