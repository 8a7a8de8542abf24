export {
  type ClientOptions,
  connectClient,
  PAIRS,
  type Pair,
  type TestClient,
  type Via,
} from "./client/connect-client.js";
export type { RunningTurn, TurnResult } from "./client/running-turn.js";
export { type ConnectProxy, type ConnectProxyOptions, startConnectProxy } from "./connect-proxy.js";
export { type ContractTest, type TransportUnderTest, transportContract } from "./contract/transport-contract.js";
export { collect, type Watched, watch } from "./fakes/collect.js";
export { type FakeSend, type FakeUpstream, fakeUpstream, type Script, type Step } from "./fakes/fake-upstream.js";
export { type FakeAnswer, responseOf, textResponse, toolCallResponse } from "./fakes/responses.js";
export { type FakeAccountOptions, fakeAccount, routedTurnFor, type TurnDetails, turnFor } from "./fakes/turns.js";
export { type VirtualTime, withVirtualTime } from "./fakes/virtual-time.js";
export { createGate, type Gate } from "./gate.js";
export { textOf, toolResult, transcript, userMessage } from "./items.js";
export type { Json } from "./json.js";
export type { MockAccount } from "./mock/account.js";
export { TEST_CA } from "./mock/certificate.js";
export { errors, type MockError } from "./mock/errors.js";
export type { Fault, HandshakeFault, Point, RequestFault } from "./mock/fault-script.js";
export { faults } from "./mock/faults.js";
export type { AuthFile } from "./mock/logins.js";
export type { FrameRecord, HandshakeRecord, MockSocket, RequestRecord } from "./mock/records.js";
export type { AccountSettings, Answer } from "./mock/settings.js";
export { type MockUpstream, type MockUpstreamOptions, startMockUpstream } from "./mock/upstream.js";
export { waitFor } from "./wait-for.js";
