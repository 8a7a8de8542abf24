import { createHash, type Hash } from "node:crypto";
import {
  arrayOf,
  elementsOf,
  hasInput,
  type Item,
  inPieces,
  type Policy,
  RESPONSES,
  TimeSlice,
  type Turn,
  type TurnEvent,
} from "@turnpike/core";
import { defer, mergeMap, tap } from "rxjs";
import { mergeOutput, namesOf, rememberOutput } from "./merge-output.js";
import { OutputIndex } from "./output-index.js";

/** No model writes more in one response, so more is not worth parsing. */
const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;
const MODEL_TYPES = new Set(["reasoning", "function_call", "custom_tool_call"]);
/** The built-in dialects write these keys first, so that a large item need not be read. */
const OPENING = /^\{"type":"(?:message","role":"(\w+)"|(?!message")(\w+)")/;

interface Restored {
  readonly turn: Turn;
  /** Of the client, the model and the client's whole input. */
  readonly digest: string;
}

/**
 * Gives the model its own output items back, where the client's dialect could not carry them: encrypted reasoning,
 * `phase`, web searches, the order of items, and arguments as the model spelled them. That also lets the turn go up as
 * a delta. Responses clients keep their own items, and their turns are left alone.
 *
 * An output is found by client, model, a digest of the transcript before it, and a call's id, or its text if it has no
 * calls. One that is not found stays as the client sent it. Place it inside `fallBackToModel` and outside `expandHistory`.
 */
export function restoreOutput(index: OutputIndex = new OutputIndex()): Policy {
  return (next) => (turn) => {
    if (turn.dialect === RESPONSES || !hasInput(turn.call)) return next(turn);
    return defer(() => restore(turn, index)).pipe(
      mergeMap((restored) =>
        next(restored.turn).pipe(tap((event) => event.kind === "terminal" && remember(event, restored, index))),
      ),
    );
  };
}

async function restore(turn: Turn, index: OutputIndex): Promise<Restored> {
  const input = turn.request.rawInput();
  const slice = TimeSlice.after(input?.length ?? 0);
  // The digest is of what the client sent, so that losing one entry does not hide the later ones.
  const transcript = createHash("sha256").update(JSON.stringify([turn.client.id, turn.request.model]));
  const parts: Buffer[] = [];
  let isChanged = false;
  if (slice.isOver) await slice.next();
  for (const { items, isFromModel } of runsOf(input)) {
    const restored = isFromModel ? restoreRun(items, digestSoFar(transcript), index) : undefined;
    isChanged ||= restored !== undefined;
    for (const item of restored ? [restored] : items) parts.push(item);
    for (const piece of inPieces(items)) {
      if (slice.isOver) await slice.next();
      transcript.update(piece);
    }
  }
  const digest = digestSoFar(transcript);
  if (!isChanged) return { turn, digest };
  const joined = Buffer.concat(arrayOf(parts));
  if (slice.isOver) await slice.next();
  return { turn: { ...turn, request: turn.request.withRaw("input", () => [joined]) }, digest };
}

/** Each stretch of the model's items as one run, and each other item as a run of its own. */
function* runsOf(input: Buffer | undefined): Generator<{ items: Buffer[]; isFromModel: boolean }> {
  let run: Buffer[] = [];
  for (const item of elementsOf(input)) {
    if (isFromModel(item)) {
      run.push(item);
      continue;
    }
    if (run.length > 0) yield { items: run, isFromModel: true };
    run = [];
    yield { items: [item], isFromModel: false };
  }
  if (run.length > 0) yield { items: run, isFromModel: true };
}

function isFromModel(item: Buffer): boolean {
  const opening = OPENING.exec(item.toString("latin1", 0, 64));
  const { role, type }: Item = opening ? { role: opening[1], type: opening[2] } : JSON.parse(String(item));
  return role === "assistant" || MODEL_TYPES.has(type ?? "");
}

/** The items that stand for this run, with commas between them. */
function restoreRun(run: readonly Buffer[], digestBefore: string, index: OutputIndex): Buffer | undefined {
  if (run.reduce((sum, item) => sum + item.length, 0) > MAX_OUTPUT_BYTES) return undefined;
  const resent = run.map((item): Item => JSON.parse(String(item)));
  const output = index.get(`${digestBefore} ${namesOf(resent)[0]}`);
  const merged = output && mergeOutput(output, resent);
  return merged && Buffer.from(JSON.stringify(merged).slice(1, -1));
}

function remember(terminal: TurnEvent, { turn, digest }: Restored, index: OutputIndex): void {
  const json = terminal.failure ? undefined : terminal.response?.raw("output");
  if (!json || json.length > MAX_OUTPUT_BYTES) return;
  const format = turn.request.object("text")?.object("format")?.get("type") ?? "text";
  const output = rememberOutput(json, format !== "text");
  if (output) for (const name of namesOf(output.items, output.textDigest)) index.set(`${digest} ${name}`, output);
}

function digestSoFar(transcript: Hash): string {
  return transcript.copy().digest("base64url");
}
