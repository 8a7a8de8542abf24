import type { Socket } from "node:net";

/**
 * Node destroys a socket when a write fails, and with it whatever has arrived but is not yet read. So a pong written
 * after a reset would lose the end of a response. With write errors ignored, reading goes on and finds the reset last.
 */
export function ignoreWriteErrors(tcp: Socket): void {
  const { _write: write, _writev: writeMany } = tcp;
  tcp._write = (chunk, encoding, done) => write.call(tcp, chunk, encoding, () => done());
  if (writeMany) tcp._writev = (chunks, done) => writeMany.call(tcp, chunks, () => done());
}
