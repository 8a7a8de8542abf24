export { memoryStores } from "./memory-stores.js";
export { DEFAULT_RETENTION_DAYS, type OpenedStores, openStores } from "./open-stores.js";
export { inheritOwner, makeFolder } from "./ownership.js";
