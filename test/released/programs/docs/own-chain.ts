import { AccountPool, completedGate, compose, noReplayAfterOutput, recoverFirstFrame, selectAccount } from "turnpike";
import { type Account, type Handler, sseTransport } from "turnpike";

declare const accounts: Account[];

const handler: Handler = compose(
  recoverFirstFrame(),
  selectAccount(new AccountPool({ accounts })),
  noReplayAfterOutput(),
  completedGate(),
)(sseTransport());
