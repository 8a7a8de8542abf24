export { ADMIN_KEY, CLIENT_KEY } from "./gateway-access.js";
export { accountsOn, startMock } from "./mock-pool.js";
export { runTurnpike, spawnTurnpike } from "./run-turnpike.js";
export { scratchDir } from "./scratch.js";
export { type SpawnedGateway, spawnGateway, writeConfig } from "./spawn-gateway.js";
export { type StartOptions, startGateway, type TestGateway } from "./start-gateway.js";
