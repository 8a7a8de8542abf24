export { memoryStores } from "./memory-stores.js";
export { DEFAULT_RETENTION_DAYS, openStores } from "./open-stores.js";
export { inheritOwner, makeFolder } from "./ownership.js";
