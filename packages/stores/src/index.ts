export { memoryStores } from "./memory-stores.js";
export { openStores, type StoresOptions } from "./open-stores.js";
