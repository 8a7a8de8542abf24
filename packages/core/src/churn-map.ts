/**
 * Members that come and go many times a second, by id, in the order in which they came.
 * A bare `Map` would not do: V8 leaves entries behind in each table that it replaces, so ended turns and their
 * buffers would stay until the next full collection. Here only an empty place stays.
 */
export class ChurnMap<Member> {
  readonly #places = new Map<string, { member: Member | undefined }>();

  get size(): number {
    return this.#places.size;
  }

  add(id: string, member: Member): void {
    this.#places.set(id, { member });
  }

  /** Returns whether there was such a member. */
  remove(id: string): boolean {
    const place = this.#places.get(id);
    if (place) place.member = undefined;
    return this.#places.delete(id);
  }

  *members(): Iterable<Member> {
    for (const { member } of this.#places.values()) yield member as Member;
  }
}
