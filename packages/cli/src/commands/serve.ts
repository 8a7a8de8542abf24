import { setTimeout as sleep } from "node:timers/promises";
import { type Address, memoryOf, readAddress } from "@turnpike/config";
import { createLogger } from "@turnpike/ops";
import { assembleGateway, openState } from "@turnpike/server";
import { DEFAULT_ADDRESS } from "../address.js";
import { type ConfigOption, findConfigFile, readConfig } from "../find-config.js";
import { applyConfig } from "../serve/apply-config.js";
import { makeFirstKeys } from "../serve/first-keys.js";
import { httpServer, listen, trackConnections } from "../serve/listen.js";
import { refuseOwnAddress } from "../serve/own-address.js";
import { reloadOn, reloadRequests } from "../serve/reload.js";
import { logStrayErrors } from "../serve/stray-errors.js";
import { tuneHeap } from "../serve/tune-heap.js";

/** After a second signal, the turns that were cut off get this long to be counted, and plug-ins to close. */
const LAST_WAIT_MS = 3000;

export async function serve(flags: ConfigOption & { readonly listen?: string }): Promise<never> {
  const file = findConfigFile(flags);
  const requests = reloadRequests(file);
  const loaded = await readConfig(file);
  const { config } = loaded;
  tuneHeap(memoryOf(config));
  const address = flags.listen === undefined ? (config.listen ?? DEFAULT_ADDRESS) : parseListen(flags.listen);
  const logger = createLogger(config.log);
  logStrayErrors(logger);
  const stores = await openState(config, logger);
  const gateway = await applyConfig(loaded, logger, (options) =>
    assembleGateway({ ...options, host: { ...options.host, stores, logger } }),
  );

  const stopRequested = nextStopSignal();
  const server = httpServer(gateway.handleRequest).on("upgrade", gateway.handleUpgrade);
  const dropConnections = trackConnections(server);
  const url = await listen(server, address, '--listen or "listen"');
  refuseOwnAddress(loaded, url);
  const adminAddress = config.admin?.listen;
  const adminUrl = adminAddress
    ? await listen(httpServer(gateway.handleAdminRequest), adminAddress, '"admin.listen"')
    : url;
  const greeting = [
    ...(await makeFirstKeys(config, stores)),
    `Turnpike is listening on ${url}`,
    `Clients use ${url}/v1 and the dashboard is at ${adminUrl}/admin/`,
  ];
  console.log(greeting.join("\n"));
  const reloads = reloadOn(requests, file, url, gateway, logger);

  const signal = await stopRequested;
  logger.info({ signal }, "Stopping once the running turns have ended. A second signal ends them now.");
  reloads.unsubscribe();
  // The port stays open meanwhile, so that /readyz can tell a load balancer why turns are refused.
  let exitCode = 0;
  const cutShort = nextStopSignal().then(() => {
    exitCode = 1;
    dropConnections();
    return sleep(LAST_WAIT_MS);
  });
  await Promise.race([gateway.close(), cutShort]);
  await stores.close();
  // A plug-in's timer or socket must not keep the process alive.
  process.exit(exitCode);
}

function parseListen(text: string): Address {
  const address = readAddress(text);
  if (address) return address;
  throw new Error("--listen must be an address such as 127.0.0.1:8080, or a port.");
}

function nextStopSignal(): Promise<string> {
  return new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
}
