const SMALL_BYTES = 4096;

/**
 * Appends to the pieces of a message that is still arriving. Small ones are joined as they come: each buffer costs some
 * hundred bytes of heap, so a peer that sent a byte at a time would exhaust it far below any limit in bytes.
 */
export function addPiece(pieces: Buffer[], piece: Buffer): void {
  let joined = piece;
  // Only with one of like size, so that a byte is copied a dozen times at most.
  while (pieces.length > 0 && joined.length < SMALL_BYTES) {
    const last = pieces.at(-1) as Buffer;
    if (last.length >= SMALL_BYTES || last.length > 2 * joined.length) break;
    joined = Buffer.concat([pieces.pop() as Buffer, joined]);
  }
  if (joined.length > 0) pieces.push(joined);
}
