import { hash } from "node:crypto";
import { expiryOf, type Login, type Tokens } from "./tokens.js";

/*
 * What this process has done with refresh tokens. It belongs to the process and not to an account, because a reload
 * makes new accounts, two accounts can name one file, and a file can fall behind: a save fails, or a backup is put back.
 */

/** Every refresh token of one login, spent or not, leads to the same entry. Tokens are known here by their hash. */
const lineages = new Map<string, { newest: Login }>();
const queues = new Map<string, Promise<unknown>>();

const MIN_REST_MS = 5000;

function keyOf({ refresh_token = "" }: Tokens): string {
  return hash("sha256", String(refresh_token));
}

/** Runs `work` after all earlier work under that name. */
export function inOrder<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
  const result = (queues.get(name) ?? Promise.resolve()).then(work, work);
  queues.set(name, result);
  return result;
}

export function recordRefresh(spent: Tokens, newest: Login): void {
  const lineage = lineages.get(keyOf(spent)) ?? { newest };
  lineage.newest = newest;
  lineages.set(keyOf(spent), lineage).set(keyOf(newest.tokens), lineage);
}

/** The login that has replaced this one, if this process knows of any. */
export function successorOf(login: Login): Login | undefined {
  const newest = lineages.get(keyOf(login.tokens))?.newest;
  if (!newest) return undefined;
  const isRotated = newest.tokens.refresh_token !== login.tokens.refresh_token;
  return isRotated || expiryOf(newest) > expiryOf(login) ? newest : undefined;
}

/** A token that was just issued can look due, if it is short-lived or the clock is wrong. It gets half its life. */
export function restsUntil(login: Login): number {
  const newest = lineages.get(keyOf(login.tokens))?.newest;
  if (newest?.refreshedAt === undefined || newest.tokens.access_token !== login.tokens.access_token) return 0;
  const lifeMs = expiryOf(newest) - newest.refreshedAt;
  return newest.refreshedAt + Math.max(MIN_REST_MS, Number.isFinite(lifeMs) ? lifeMs / 2 : 0);
}
