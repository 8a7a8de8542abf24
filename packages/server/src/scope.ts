import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";

/** A scope releases in reverse order, waits for each step, and goes on after one that fails. A closed one releases at once. */
export function onClose(scope: Scope.Scope, release: () => unknown): void {
  Effect.runFork(
    Scope.addFinalizer(
      scope,
      Effect.promise(async () => release()),
    ),
  );
}

export function closeScope(scope: Scope.Closeable): Promise<void> {
  return Effect.runPromise(Scope.close(scope, Exit.void));
}
