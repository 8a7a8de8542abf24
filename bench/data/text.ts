import { createCipheriv, hash } from "node:crypto";

const WORDS = `the of to and a in is that for it with as not this be on if from or by request value error result index
  buffer socket parse config user file path name list item count state handler stream token queue retry limit cache key
  read write open close send update create delete find merge check build format render select filter account session
  message header body event timer offset length total first last next previous default option field record table query
  window module target source schema policy worker client server branch commit cursor layout invoice order price customer
  naïve größe año 日本語 данные → … ✓ 🚀`.split(/\s+/);

/** Seeded source code, prose and noise, so that every contender in every run is sent the same bytes. */
export class TextSource {
  readonly #noise;
  #pool = Buffer.alloc(0);
  #used = 0;

  constructor(seed: string) {
    this.#noise = createCipheriv("aes-256-ctr", hash("sha256", seed, "buffer"), Buffer.alloc(16));
  }

  /** A whole number from 0 up to, but not including, `limit`, which is at most 65,536. */
  below(limit: number): number {
    if (this.#used === this.#pool.length) [this.#pool, this.#used] = [this.#noise.update(Buffer.alloc(4096)), 0];
    this.#used += 2;
    return this.#pool.readUInt16LE(this.#used - 2) % limit;
  }

  /** Incompressible, like an image or encrypted reasoning. */
  base64(characters: number): string {
    return this.#noise.update(Buffer.alloc(Math.ceil(characters / 4) * 3)).toString("base64");
  }

  id(prefix: string): string {
    return `${prefix}_${this.#noise.update(Buffer.alloc(12)).toString("hex")}`;
  }

  prose(characters: number): string {
    return fill(characters, () => this.#word() + (this.below(12) === 0 ? ". " : " "));
  }

  /** Lines with the quotes, backslashes, tabs and newlines that JSON must escape. */
  code(characters: number): string {
    return fill(characters, () => `${"\t".repeat(this.below(4))}${this.#line()}\n`);
  }

  #line(): string {
    const [a, b, c] = [this.#name(), this.#name(), this.#name()];
    switch (this.below(6)) {
      case 0:
        return `const ${a} = await ${b}.${c}("${this.#word()}", ${this.below(9000)});`;
      case 1:
        return `if (${a}[${this.below(64)}] !== ${b}) throw new Error("${this.prose(24)}\\n");`;
      case 2:
        return `// ${this.prose(50)}`;
      case 3:
        return `return { "${a}": ${b}, id: "${this.id(this.#word())}" };`;
      case 4:
        return `${a} = ${b}.replace(/\\s+${this.#word()}\\d{${this.below(9)}}/g, ${c});`;
      default:
        return `export function ${a}(${b}: string, ${c} = ${this.below(500)}) {`;
    }
  }

  #name(): string {
    const second = this.#word();
    return this.#word() + second.replace(/^[a-z]/, (letter) => letter.toUpperCase());
  }

  #word(): string {
    return WORDS[this.below(WORDS.length)] as string;
  }
}

function fill(characters: number, next: () => string): string {
  let text = "";
  while (text.length < characters) text += next();
  return text;
}
