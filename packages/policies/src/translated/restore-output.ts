import {
  arrayOf,
  contentOf,
  hasInput,
  type Item,
  type Policy,
  RESPONSES,
  socketKeyOf,
  TimeSlice,
  type Turn,
  type TurnEvent,
} from "@turnpike/core";
import { defer, mergeMap, type Observable, tap } from "rxjs";
import { mergeOutput, namesOf, rememberOutput } from "./merge-output.js";
import { modelRuns } from "./model-runs.js";
import { OutputIndex, type Replacement } from "./output-index.js";
import { TranscriptDigest } from "./transcript-digest.js";

/** No model writes more in one response, so more is not worth parsing. */
const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;
const COMMA = 0x2c;

interface Restored {
  readonly turn: Turn;
  /** Of the client's whole input, which is the transcript before this turn's output. */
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
    const run = (restored: Restored): Observable<TurnEvent> =>
      next(restored.turn).pipe(tap((event) => event.kind === "terminal" && remember(event, restored, index)));
    return defer(() => restore(turn, index)).pipe(mergeMap(run));
  };
}

/** Digests are of what the client sent, so that losing one entry does not hide the later ones. */
async function restore(turn: Turn, index: OutputIndex): Promise<Restored> {
  const input = contentOf(turn.request.rawInput());
  const slice = TimeSlice.after(input.length);
  const conversation = socketKeyOf(turn);
  const earlier = index.checkpoint(conversation);
  let transcript = new TranscriptDigest(turn, input, slice);
  const resumes =
    earlier && earlier.length < input.length && (await transcript.upTo(earlier.length)) === earlier.digest;
  if (earlier && !resumes) transcript = new TranscriptDigest(turn, input, slice);
  const replacements = resumes ? [...earlier.replacements] : [];
  let length = resumes ? earlier.length : 0;

  if (slice.isOver) await slice.next();
  for (const run of modelRuns(input, length)) {
    if (slice.isOver) await slice.next();
    if (!run) continue;
    // Less the comma, which the request that this run answered did not have.
    const digestBefore = await transcript.upTo(commaBefore(input, run.start));
    const items = restoreRun(input.subarray(run.start, run.end), digestBefore, index);
    if (items) replacements.push({ ...run, items });
    length = run.end;
  }
  if (length > 0 || earlier)
    index.setCheckpoint(conversation, { length, digest: await transcript.upTo(length), replacements });
  const digest = await transcript.upTo(input.length);
  if (replacements.length === 0) return { turn, digest };
  const pieces = arrayOf(replaced(input, replacements));
  if (slice.isOver) await slice.next();
  return { turn: { ...turn, request: turn.request.withRaw("input", () => pieces) }, digest };
}

/** The items that stand for this run, with commas between them. */
function restoreRun(run: Buffer, digestBefore: string, index: OutputIndex): Buffer | undefined {
  if (run.length > MAX_OUTPUT_BYTES) return undefined;
  const resent: Item[] = JSON.parse(`[${run}]`);
  const output = index.output(digestBefore, namesOf(resent)[0] as string);
  const merged = output && mergeOutput(output, resent);
  if (!merged) return undefined;
  const json = JSON.stringify(merged).slice(1, -1);
  // Not `Buffer.from`, whose small buffers would each keep a shared block alive.
  return Buffer.alloc(Buffer.byteLength(json), json);
}

/** The input as runs of whole items. They are views, so a turn holds no second copy of its conversation. */
function* replaced(input: Buffer, replacements: readonly Replacement[]): Generator<Buffer> {
  let at = 0;
  for (const { start, end, items } of replacements) {
    yield input.subarray(at, commaBefore(input, start));
    yield items;
    at = input.indexOf(COMMA, end) + 1;
  }
  yield input.subarray(at);
}

function commaBefore(input: Buffer, item: number): number {
  return Math.max(0, input.lastIndexOf(COMMA, item));
}

function remember(terminal: TurnEvent, { turn, digest }: Restored, index: OutputIndex): void {
  const json = terminal.failure ? undefined : terminal.response?.raw("output");
  if (!json || json.length > MAX_OUTPUT_BYTES) return;
  const format = turn.request.object("text")?.object("format")?.get("type") ?? "text";
  const output = rememberOutput(json, format !== "text");
  if (output) for (const name of namesOf(output.items, output.textDigest)) index.addOutput(digest, name, output);
}
