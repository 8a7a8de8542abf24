type Log = (fields: object, message: string) => void;

/** The part of a pino logger that Turnpike uses. */
export interface Logger {
  readonly info: Log;
  readonly warn: Log;
  readonly error: Log;
}
