// What the command line shares with the gateway. None of it is public.

export { limitUnauthenticated } from "@turnpike/server";
export { inheritOwner, makeFolder, type OpenedStores } from "@turnpike/stores";
export { createAccounts } from "./accounts.js";
export { ConfigError } from "./config/config-error.js";
export { checkConfig, type LoadedConfig, loadConfig } from "./config/config-file.js";
export { limitsOf, parseClient, timeoutsOf } from "./config/parse-config.js";
export { defaultStateDir } from "./config/paths.js";
export { type Address, readAddress } from "./config/quantities.js";
export { keyProblems } from "./keys/key-problems.js";
export { fingerprintOf, hashKey, Keyring, newKey } from "./keys/keyring.js";
export { openState } from "./state.js";
export { sseTransport, webSocketTransport } from "./transports.js";
