/** The prefixes with an underscore also begin ordinary names, such as `key_name`, so they need a sign of an id. */
const ACCOUNT_ID =
  /(?<![\w-])(?:(?:org|sk)-|(?:org|proj|key)_(?=[\w*-]*[A-Z\d*])|(?<=[Pp]roject \W?)proj_|user-(?=\w{24}))[\w*-]+/g;
const ACCOUNT_FIELD = /^(openai[-_])?(organi[sz]ation|org|project|api_?key|key|account)(_?id|_?name)?$/i;

/** Takes the ids of an organisation, a project or a key out of text that a client is to see. */
export function redactText(text: string): string {
  return text.replace(ACCOUNT_ID, "[redacted]");
}

/** A copy of an upstream's error object that names no account. Its `headers` go too, since they tell of the quota. */
export function redactError({
  headers: _headers,
  ...error
}: Readonly<Record<string, unknown>>): Record<string, unknown> {
  const redact = (key: string, value: unknown): unknown => {
    if (ACCOUNT_FIELD.test(key)) return undefined;
    return typeof value === "string" ? redactText(value) : value;
  };
  return JSON.parse(JSON.stringify(error, redact));
}
