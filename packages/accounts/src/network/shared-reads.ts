import type { OnReadOpts, Socket } from "node:net";

/**
 * Node gives each read an allocation of its own, which costs more than all that the pipeline does with a small event.
 * With this `onread` option every socket reads into one buffer, and its stream gets a copy from Node's pool.
 */
export const SHARED_READS: { readonly onread: OnReadOpts } = {
  onread: {
    buffer: Buffer.allocUnsafeSlow(64 * 1024),
    callback(this: Socket, length: number, shared: Uint8Array): boolean {
      const chunk = Buffer.allocUnsafe(length);
      chunk.set(new Uint8Array(shared.buffer, shared.byteOffset, length));
      return this.push(chunk);
    },
  },
};
