import type { Logger } from "@turnpike/core";

/** Reports a store's failure once when it begins and once when it ends, however many calls fail between. */
export class Outage {
  readonly #logger: Logger;
  readonly #fields: object;
  readonly #messages: { readonly began: string; readonly ended: string };
  #active = false;

  constructor(logger: Logger, fields: object, messages: { readonly began: string; readonly ended: string }) {
    this.#logger = logger;
    this.#fields = fields;
    this.#messages = messages;
  }

  /** Only the cause's message is logged: a Redis error also carries its command, which can hold the password. */
  begin(cause: unknown): void {
    if (this.#active) return;
    this.#active = true;
    const { message, code } = cause as NodeJS.ErrnoException;
    this.#logger.error({ ...this.#fields, cause: message || code }, this.#messages.began);
  }

  end(): void {
    if (!this.#active) return;
    this.#active = false;
    this.#logger.info(this.#fields, this.#messages.ended);
  }
}
