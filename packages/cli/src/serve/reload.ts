import { watchFile } from "node:fs";
import type { Logger } from "@turnpike/core";
import type { CheckedOptions, Gateway } from "@turnpike/server";
import {
  concatMap,
  debounceTime,
  fromEvent,
  map,
  merge,
  NEVER,
  Observable,
  ReplaySubject,
  type Subscription,
} from "rxjs";
import { readConfig } from "../find-config.js";
import { applyConfig } from "./apply-config.js";
import { refuseOwnAddress } from "./own-address.js";

type Trigger = "SIGHUP" | "file";

const POLL_MS = 500;
/** An editor may save in several writes, and half a file can be valid. */
const SETTLE_MS = 200;

/** The cause may be in a file that is not watched, such as a key's. */
const NOT_RELOADED =
  "The config was not reloaded, and nothing changed. Once the cause is fixed, save it again or send SIGHUP.";

/** Starts to listen at once, and keeps a request that comes while the gateway is still starting. */
export function reloadRequests(file: string | undefined): Observable<Trigger> {
  const requests = new ReplaySubject<Trigger>(1);
  // Polling follows the path anew each time, so it sees a rename or a swapped symlink, where `fs.watch` does not.
  const changes =
    file === undefined
      ? NEVER
      : new Observable<Trigger>((subscriber) => {
          watchFile(file, { interval: POLL_MS, persistent: false }, () => subscriber.next("file"));
        });
  const signals = fromEvent(process, "SIGHUP").pipe(map((): Trigger => "SIGHUP"));
  merge(signals, changes.pipe(debounceTime(SETTLE_MS))).subscribe(requests);
  return requests;
}

/** One reload at a time, so that an older config cannot overtake a newer one. */
export function reloadOn(
  requests: Observable<Trigger>,
  file: string | undefined,
  url: string,
  gateway: Gateway<CheckedOptions>,
  logger: Logger,
): Subscription {
  const apply = async (): Promise<readonly string[]> => {
    const loaded = await readConfig(file);
    refuseOwnAddress(loaded, url);
    return (await applyConfig(loaded, logger, gateway.reload)).needsRestart;
  };
  const reload = async (trigger: Trigger): Promise<void> => {
    try {
      const needsRestart = await apply();
      if (needsRestart.length === 0) return logger.info({ trigger }, "The config was reloaded.");
      logger.warn({ trigger, needsRestart }, `The config was reloaded. Restart to apply: ${needsRestart.join(", ")}.`);
    } catch (error) {
      logger.error({ trigger, cause: (error as Error).message }, NOT_RELOADED);
    }
  };
  return requests.pipe(concatMap(reload)).subscribe();
}
