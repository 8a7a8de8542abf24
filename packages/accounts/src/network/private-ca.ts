import { X509Certificate } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { SettingError } from "../setting-error.js";

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The certificates in a CA file. Node would skip a damaged one in silence, and every handshake would then fail. */
export function parseCertificates(text: string): string {
  let certificates: string[];
  try {
    certificates = (text.match(CERTIFICATE) ?? []).map((pem) => new X509Certificate(pem).toString());
  } catch {
    throw new SettingError("holds a damaged certificate. Export it again as PEM.");
  }
  if (certificates.length === 0) throw new SettingError('holds no certificate. It must be PEM ("BEGIN CERTIFICATE").');
  return certificates.join("");
}

/** Node's `ca` option replaces what is trusted, so the usual roots are listed again. */
export function trusting(ca: string): SecureContext {
  const extraFile = process.env.NODE_EXTRA_CA_CERTS;
  const extra = extraFile && existsSync(extraFile) ? [readFileSync(extraFile)] : [];
  return createSecureContext({ ca: [...rootCertificates, ...extra, ca] });
}
