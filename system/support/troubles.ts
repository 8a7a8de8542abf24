import { errors, type Fault, faults, type MockAccount, type RequestFault, type RequestRecord } from "@turnpike/testkit";
import { stepsDone } from "./codex.js";

/** Scripts one trouble on an account of the mock. */
export type Trouble = (account: MockAccount) => void;

/** The second step has a tool result behind it, which a careless retry would lose or repeat. */
const isSecondStep = (request: RequestRecord): boolean => !request.prewarm && stepsDone(request) === 1;

function strikes(fault: RequestFault | RequestFault[], times = 1): Trouble {
  return (account) => void account.times(times, fault, isSecondStep);
}

function lasts(fault: Fault): Trouble {
  return (account) => void account.always(fault);
}

const webPage = (status: number): RequestFault =>
  faults.error({ status, body: "<html>Please wait.</html>", headers: { "content-type": "text/html" } });

/** Troubles that at least one client gets through with no gateway. */
export const TROUBLES: Readonly<Record<string, Trouble>> = {
  "a rate limit of a second": strikes(faults.error(errors.rateLimited(1))),
  "a rate limit longer than the gateway waits": (account) => {
    let until: number | undefined;
    account.always((request) => {
      if (!isSecondStep(request)) return undefined;
      until ??= performance.now() + 10_500;
      const seconds = Math.ceil((until - performance.now()) / 1000);
      return seconds > 0 ? faults.error(errors.rateLimited(seconds)) : undefined;
    });
  },
  "a rate limit inside the stream": strikes(faults.error(errors.rateLimited(1), { after: "preamble", as: "failed" })),
  "four 500s": strikes(faults.error(errors.serverError()), 4),
  "an overloaded model": strikes(faults.error({ ...errors.overloaded(), headers: { "retry-after": "1" } })),
  "one stray 401": strikes(faults.error(errors.unauthorized())),
  "one stray 403": strikes(faults.error({ status: 403, message: "Forbidden." })),
  "one stray rate limit that names no wait": strikes(faults.error({ status: 429 }), 2),
  "one 403 from a firewall": strikes(webPage(403)),
  "one 404 from a load balancer": strikes(webPage(404)),
  "one 409": strikes(faults.error({ status: 409, message: "Another request is in progress." })),
  "two resets before any reply": strikes(faults.reset(), 2),
  "a reset after the preamble": strikes(faults.reset("preamble")),
  "a stream that ends in the middle of the text": strikes(faults.close("firstDelta")),
  "a reset just after a tool call": strikes(faults.reset("toolCallDone")),
  "a response that fails after some output": strikes(
    faults.error(errors.serverError(), { after: "firstDelta", as: "failed" }),
  ),
  "a lost parent": strikes(faults.error(errors.previousResponseNotFound())),
  "a socket that is too old": strikes(faults.error(errors.socketTooOld())),
  "a first event that comes after the gateway's timeout": strikes(faults.hold(1500)),
  "a frame of another protocol": lasts(faults.events(['{"object":"chat.completion.chunk","choices":[]}'])),
  "connections that are dropped after each response": lasts(faults.reset("terminal")),
  "a refused upgrade": lasts(faults.refuseHandshake({ status: 426 })),
  "sockets that take only small messages": (account) => void account.set({ maxMessageBytes: 100 }),
  "an organisation that may not stream": (account) => void account.set({ streaming: false }),
};
