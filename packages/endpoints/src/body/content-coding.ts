import * as zlib from "node:zlib";
import { refusal } from "@turnpike/core";
import type { Coding } from "./coding.js";
import { zlibCoding } from "./zlib.js";
import { decodeZstd } from "./zstd.js";

const CODINGS = new Map<string, Coding>([
  ["zstd", decodeZstd],
  ["gzip", zlibCoding(zlib.gunzipSync, zlib.createGunzip)],
  ["deflate", zlibCoding(zlib.inflateSync, zlib.createInflate)],
  ["br", zlibCoding(zlib.brotliDecompressSync, zlib.createBrotliDecompress)],
]);

/** Undefined for a body that is not compressed. @throws TurnFailure (415) for a coding that is not known. */
export function contentCoding(header = ""): Coding | undefined {
  const name = header.trim().toLowerCase();
  const coding = CODINGS.get(name);
  if (coding || name === "" || name === "identity") return coding;
  const message = "This content-encoding is not supported. Use one of zstd, gzip, deflate and br, or none.";
  throw refusal(415, "unsupported_content_encoding", message);
}
