import { test } from "node:test";
import type { Handler, RoutedTurn } from "turnpike";
import { transportContract } from "turnpike/testkit";

declare const transport: Handler<RoutedTurn>;

for (const { name, run } of transportContract(() => ({ transport }))) test(name, run);
