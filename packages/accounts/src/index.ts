export type { AccountSettings } from "./account-settings.js";
export { type AccountContext, createAccount } from "./create-account.js";
export { createNetwork, type Network } from "./network/network.js";
