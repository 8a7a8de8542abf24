import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { expose } from "../rig/remote.js";

const ONE_WAY_MS = 30;
const UP_BYTES_PER_MS = 20_000_000 / 8 / 1000;

/** A TCP relay with a 60 ms round trip and 20 Mbit/s up. It has no loss and no slow start. */
export class Link {
  /** When the uplink, which all connections share, has sent all that it was given. */
  #uplinkFreeAt = 0;

  /** Resolves with the port that leads to `farPort`. */
  async open(farPort: number): Promise<number> {
    const server = createServer({ noDelay: true, allowHalfOpen: true }, (near) => {
      const far = connect({ host: "127.0.0.1", port: farPort, noDelay: true, allowHalfOpen: true });
      // TCP's own handshake takes a round trip before the first byte can leave.
      const connectedAt = performance.now() + 2 * ONE_WAY_MS;
      carry(near, far, (bytes) => {
        this.#uplinkFreeAt = Math.max(this.#uplinkFreeAt, performance.now()) + bytes / UP_BYTES_PER_MS;
        return Math.max(this.#uplinkFreeAt, connectedAt);
      });
      carry(far, near, () => performance.now());
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    return (server.address() as AddressInfo).port;
  }
}

/** Delivers each chunk, in order, one way's delay after it has left. */
function carry(from: Socket, to: Socket, leavesAt: (bytes: number) => number): void {
  let delivered = Promise.resolve();
  const later = (bytes: number, deliver: () => void): void => {
    const dueAt = leavesAt(bytes) + ONE_WAY_MS;
    delivered = delivered.then(async () => {
      const waitMs = dueAt - performance.now();
      if (waitMs > 0) await new Promise((resolve) => setTimeout(resolve, waitMs));
      deliver();
    });
  };
  from.on("data", (chunk) => later(chunk.length, () => to.write(chunk)));
  from.on("end", () => later(0, () => to.end()));
  from.on("error", () => later(0, () => to.destroy()));
}

expose(new Link());
