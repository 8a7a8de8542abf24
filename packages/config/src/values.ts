import * as Schema from "effect/Schema";
import * as Transformation from "effect/SchemaTransformation";
import { type Address, readAddress, readBytes, readCount, readDurationMs, readInstant } from "./quantities.js";

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 24 * 86_400_000;

export type Value<Type, Typed = string | number> = Schema.Codec<Type, Typed>;

/**
 * A value that is read from its text, since `${VAR}` can only give text. `expected` completes "must be ...":
 * a message says what is wanted, and never quotes the value, which may be a secret in the wrong place.
 */
function value<Type, Typed = string | number>(
  expected: string,
  read: (text: string) => Type | undefined,
  other: Schema.Top = Schema.Finite,
): Value<Type, Typed> {
  const decode = (input: unknown): Type | undefined => read(String(input).trim());
  return Schema.Union([Schema.String, other])
    .annotate({ expected })
    .check(Schema.makeFilter((input) => decode(input) !== undefined || `must be ${expected}.`))
    .pipe(
      Schema.decodeTo(Schema.Unknown, Transformation.transform<unknown, unknown>({ decode, encode: String })),
    ) as never;
}

function within(least: number, most: number, amount: number | undefined): number | undefined {
  return amount !== undefined && amount >= least && amount <= most ? amount : undefined;
}

function readDecimal(text: string): number | undefined {
  return /^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

function readHttpUrl(text: string): URL | undefined {
  return /^https?:\/\/\S+$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}

export const Text: Value<string> = value("text that is not empty, and not in typographic quotes", (text) =>
  /^[^“”„‘’]/.test(text) ? text : undefined,
);

export const Secret: Value<string> = value(
  "a key that is not empty, with no spaces, typographic quotes or line breaks",
  (text) => (/^[\x21-\x7e]+$/.test(text) ? text : undefined),
);

export const KeyHash: Value<string> = value("the key's SHA-256 as 64 hex digits", (text) =>
  /^(?:sha256:)?([\da-f]{64})$/.exec(text.toLowerCase())?.at(1),
);

export const Flag: Value<boolean, boolean | string> = value(
  "true or false",
  (text) => (/^(true|yes|on|1)$/i.test(text) ? true : /^(false|no|off|0)$/i.test(text) ? false : undefined),
  Schema.Boolean,
);

export const Integer: Value<number> = value("a whole number", readCount);

export const Count: Value<number> = value("a whole number, 0 or more, such as 5000, 500k or 5M", (text) =>
  within(0, Infinity, readCount(text)),
);

export const Positive: Value<number> = value("a whole number, 1 or more", (text) =>
  within(1, Infinity, readCount(text)),
);

export const Money: Value<number> = value("an amount such as 1.25, without a currency sign or commas", readDecimal);

export const Percent: Value<number> = value("a percentage from 1 to 100", (text) =>
  within(1, 100, readDecimal(text.replace(/\s*%$/, ""))),
);

export const Timeout: Value<number> = value(
  "a duration with its unit, from 1ms to 24d, such as 500ms, 15s or 10m",
  (text) => within(1, LONGEST_TIMER_MS, readDurationMs(text)),
);

export const Period: Value<number> = value('a duration with its unit, such as 10m or 90d, or "forever"', (text) =>
  /^forever$/i.test(text) ? Infinity : within(1, Infinity, readDurationMs(text)),
);

export const Instant: Value<number, string> = value(
  "an ISO date or time, such as 2030-06-30 or 2030-06-30T17:00:00Z",
  readInstant,
  Schema.Never,
);

export const Size: Value<number> = value("a size such as 512KiB, 256MiB or 1GB", (text) =>
  within(1, Infinity, readBytes(text)),
);

export const Listen: Value<Address> = value("an address such as 127.0.0.1:8080, or a port", readAddress);

export const HttpUrl: Value<string> = value("a URL that starts with https:// or http://", (text) =>
  readHttpUrl(text)?.href.replace(/\/+$/, ""),
);

export const BaseUrl: Value<string> = value(
  "a URL such as https://api.openai.com/v1, without a password, a query or /responses",
  (text) => {
    const url = readHttpUrl(text);
    const base = url?.href.replace(/\/+$/, "");
    return url?.username || url?.password || /[?#]|\/responses$/.test(base ?? "") ? undefined : base;
  },
);

export const ProxyUrl: Value<string, string | false> = value(
  'a URL such as http://proxy.example.com:3128, or "none"',
  (text) =>
    /^(none|false|no|off)$/i.test(text) ? "none" : readHttpUrl(text.includes("://") ? text : `http://${text}`)?.href,
  Schema.Literal(false),
);

export const Origin: Value<string> = value("an origin such as https://app.example.com, without a path", (text) => {
  const url = readHttpUrl(text);
  return url?.pathname === "/" && !url.host.includes("*") ? url.origin : undefined;
});

export const RedisUrl: Value<string> = value("a URL such as redis://127.0.0.1:6379", (text) =>
  /^rediss?:\/\//.test(text) && URL.canParse(text) ? text : undefined,
);

/** One of these words, in any case. */
export function oneOf<const Word extends string>(...words: readonly Word[]): Value<Word, Word> {
  const read = (text: string): Word | undefined => words.find((word) => word === text.toLowerCase());
  return value(`one of ${words.join(", ")}`, read, Schema.Literals(words));
}

/** An optional key, with the text that an editor shows for it. */
export function optional<S extends Schema.Top>(schema: S, description: string): Schema.optionalKey<S> {
  return Schema.optionalKey(described(schema, description));
}

/** A key that must be there. A message about its absence ends with the description. */
export function required<S extends Schema.Top>(schema: S, description: string): S {
  return described(schema, description).annotateKey({ description }) as unknown as S;
}

/** The JSON Schema is made from the encoded side, which is the config as it is written. */
function described<S extends Schema.Top>(schema: S, description: string): S {
  return schema.pipe(Schema.annotateEncoded({ description })) as unknown as S;
}
