import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  hkdfSync,
  type KeyObject,
  randomFillSync,
} from "node:crypto";
import type { HistoryRecord } from "@turnpike/core";
import type { SealedRecord } from "./record-table.js";

const ALGORITHM = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const NAME_LENGTH = 22;
const LABEL_LENGTH = 8;

/** One call to the random source costs more than sealing a small record, so nonces are drawn many at a time. */
const nonces = Buffer.alloc(256 * NONCE_BYTES);
let nextNonceAt = nonces.length;

/**
 * Encrypts records under one secret. A record's content is its nonce, its ciphertext and its tag; the plaintext is a
 * line of JSON and then its items. The tag also covers its key and its client, so it cannot be moved to another of either.
 */
export class RecordCipher {
  /** Starts every key, so each secret has records of its own, and a chain is never under two. */
  readonly #label: string;
  readonly #contentKey: KeyObject;
  readonly #nameKey: KeyObject;

  constructor(secret: string) {
    const derive = (use: string): Buffer => Buffer.from(hkdfSync("sha256", secret, "turnpike history 1", use, 32));
    this.#label = derive("label").toString("hex").slice(0, LABEL_LENGTH);
    this.#contentKey = createSecretKey(derive("content"));
    this.#nameKey = createSecretKey(derive("names"));
  }

  static recordIdOf(key: string): string {
    return key.slice(LABEL_LENGTH);
  }

  nameOf(kind: "response" | "item" | "client", clientId: string, id = ""): string {
    const hmac = createHmac("sha256", this.#nameKey).update(JSON.stringify([kind, clientId, id]));
    return hmac.digest("base64url").slice(0, NAME_LENGTH);
  }

  seal(clientId: string, record: HistoryRecord): SealedRecord {
    const { id, parentId, responseId, itemIds, contextBytes, location, input, output, queued } = record;
    const key = this.#label + id;
    const facts = { parentId, responseId, itemIds, contextBytes, location, sizes: [input.length, output.length] };
    const nonce = newNonce();
    const cipher = createCipheriv(ALGORITHM, this.#contentKey, nonce).setAAD(boundTo(key, clientId));
    const plain = [Buffer.from(`${JSON.stringify(facts)}\n`), input, output, queued];
    const encrypted = plain.filter((part) => part.length > 0).map((part) => cipher.update(part));
    return {
      key,
      parentKey: parentId && this.#label + parentId,
      client: this.nameOf("client", clientId),
      names: [
        this.nameOf("response", clientId, responseId),
        ...itemIds.map((item) => this.nameOf("item", clientId, item)),
      ],
      content: Buffer.concat([nonce, ...encrypted, cipher.final(), cipher.getAuthTag()]),
    };
  }

  hasSealed(key: string): boolean {
    return key.startsWith(this.#label);
  }

  /** @throws Error if the record has been changed, or is another client's. */
  open(clientId: string, key: string, content: Buffer): HistoryRecord {
    const decipher = createDecipheriv(ALGORITHM, this.#contentKey, content.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(boundTo(key, clientId)).setAuthTag(content.subarray(-TAG_BYTES));
    const plain = decipher.update(content.subarray(NONCE_BYTES, -TAG_BYTES));
    decipher.final();
    const inputAt = plain.indexOf("\n") + 1;
    const { parentId, responseId, itemIds, contextBytes, location, sizes } = JSON.parse(
      plain.toString("utf8", 0, inputAt),
    );
    const outputAt = inputAt + sizes[0];
    const queuedAt = outputAt + sizes[1];
    return {
      id: RecordCipher.recordIdOf(key),
      parentId,
      responseId,
      itemIds,
      contextBytes,
      location,
      input: plain.subarray(inputAt, outputAt),
      output: plain.subarray(outputAt, queuedAt),
      queued: plain.subarray(queuedAt),
    };
  }
}

function boundTo(key: string, clientId: string): Buffer {
  return Buffer.from(`${key}\n${clientId}`);
}

/** A view that is good until the next call. */
function newNonce(): Buffer {
  if (nextNonceAt === nonces.length) {
    randomFillSync(nonces);
    nextNonceAt = 0;
  }
  nextNonceAt += NONCE_BYTES;
  return nonces.subarray(nextNonceAt - NONCE_BYTES, nextNonceAt);
}
