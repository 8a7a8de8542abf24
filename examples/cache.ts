// A cache of whole answers. The gateway makes a replayed answer free, gives it an id of its own, and remembers it for
// follow-ups. List a policy that filters input before the cache, since a hit never reaches the policies after it.
import { createHash } from "node:crypto";
import { defer, from, tap } from "rxjs";
import { memoryMap, type Policy, type Turn, type TurnEvent } from "turnpike";

const MAX_ANSWERS = 1000;
const MAX_ANSWER_BYTES = 256 * 1024;

export function cache(keepMs: number): Policy {
  const answers = memoryMap<readonly TurnEvent[]>({ maxEntries: MAX_ANSWERS });
  return (next) => (turn) =>
    defer(() => {
      if (!isRepeatable(turn)) return next(turn);
      const key = createHash("sha256")
        .update(JSON.stringify(turn.client.id))
        .update(turn.request.bytes())
        .digest("hex");
      const answer = answers.get(key);
      if (answer) return from(answer);

      const events: TurnEvent[] = [];
      let bytes = 0;
      return next(turn).pipe(
        tap((event) => {
          bytes += event.bytes.length;
          if (event.kind === "out-of-band" || bytes > MAX_ANSWER_BYTES) return;
          events.push(event);
          if (event.type === "response.completed") answers.set(key, events, keepMs);
        }),
      );
    });
}

/** No upstream stores a cached answer, a tool may have to run again, and a follow-up depends on more than its body. */
function isRepeatable({ call, request }: Turn): boolean {
  const standsAlone = !request.previousResponseId && !request.get("conversation") && !request.has("tools");
  return call.kind === "create" && request.get("store") === false && !request.isPrewarm && standsAlone;
}
