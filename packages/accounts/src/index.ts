export type { AccountSettings } from "./account-settings.js";
export { type AccountContext, createAccount } from "./create-account.js";
export { holdsLogin } from "./login/auth-file.js";
export { createNetwork, type Network } from "./network/network.js";
