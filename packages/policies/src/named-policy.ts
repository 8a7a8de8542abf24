import { guardResend, type Handler, type Policy, type Turn, TurnFailure } from "@turnpike/core";
import { catchError, defer, isObservable, tap, throwError } from "rxjs";

/**
 * Holds a user's policy to the contract. Whatever it throws fails its own turn alone, under its name, and the
 * handler inside it is safe to subscribe to again, in any chain. The thrown error stays in `cause`, since its text may
 * quote a prompt.
 */
export function namedPolicy<In extends Turn, Out extends Turn = In>(
  name: string,
  policy: Policy<In, Out>,
): Policy<In, Out> {
  const failure = (problem: string, cause?: unknown): TurnFailure =>
    new TurnFailure({ blame: "gateway", phase: "admission", message: `Policy "${name}" ${problem}.`, cause });
  const named = (error: unknown): TurnFailure =>
    error instanceof TurnFailure ? error : failure(`threw ${error instanceof Error ? error.name : "a value"}`, error);

  return (next) => {
    let handler: Handler<In>;
    try {
      handler = policy(guardResend(next));
    } catch (cause) {
      const hint = /Unable to lift/.test(String(cause)) ? ". Wrap an RxJS operator in fromOperator()." : "";
      throw new Error(`Policy "${name}" could not be built: ${cause}${hint}`, { cause });
    }
    if (typeof handler !== "function")
      throw new Error(`Policy "${name}" must have the form (next) => (turn) => events.`);
    return (turn) =>
      defer(() => {
        const events = handler(turn);
        if (isObservable(events)) return events;
        // An async handler is the usual cause, and its rejection would otherwise go unhandled.
        Promise.resolve(events).catch(() => {});
        throw failure("did not return an Observable. For async work, return from(promise).pipe(mergeMap(next))");
      }).pipe(
        tap((event) => {
          if (typeof event?.kind !== "string") throw failure("emitted something other than a TurnEvent");
        }),
        catchError((error) => throwError(() => named(error))),
      );
  };
}
