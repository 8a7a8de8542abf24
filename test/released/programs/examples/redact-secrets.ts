// A plug-in that blanks out secrets in the input, the instructions and steer frames before they go upstream.
import * as Schema from "effect/Schema";
import { map } from "rxjs";
import { definePlugin, type Policy, type TurnRequest } from "turnpike";

/** Base64 can match a pattern by chance, and is ruined by a change. */
const OPAQUE_FIELDS = new Set(["encrypted_content", "image_url", "file_data"]);

export function redactSecrets(patterns: readonly string[]): Policy {
  const secrets = patterns.map((pattern) => new RegExp(pattern, "g"));
  const redactText = (text: string): string =>
    secrets.reduce((rest, secret) => rest.replace(secret, "[redacted]"), text);

  /** Returns the value itself when it holds no secret, so that its bytes go on untouched. */
  const redact = <Value>(value: Value): Value => {
    const redacted = JSON.stringify(value, (key, field) =>
      typeof field === "string" && !OPAQUE_FIELDS.has(key) ? redactText(field) : field,
    );
    return redacted === JSON.stringify(value) ? value : JSON.parse(redacted);
  };
  const clean = (request: TurnRequest): TurnRequest =>
    request.mapInput(redact).with({ instructions: redact(request.get("instructions")) });

  return (next) => (turn) => next({ ...turn, request: clean(turn.request), controls: turn.controls.pipe(map(clean)) });
}

export default definePlugin({
  name: "redact-secrets",
  options: Schema.toStandardSchemaV1(Schema.Struct({ patterns: Schema.NonEmptyArray(Schema.NonEmptyString) })),
  setup: ({ patterns }) => ({ policy: redactSecrets(patterns) }),
});
