/** Holds responses at a point until the test lets them go. See `faults.hold`. */
export interface Gate {
  /** Resolves when a response first arrives at the gate. */
  readonly reached: Promise<void>;
  /** Lets go of everything held. The gate then stays open. */
  release(): void;
  /** Arrives at the gate, and resolves once it is open. */
  pass(): Promise<void>;
}

/** Makes a closed gate. */
export function createGate(): Gate {
  let arrive!: () => void;
  let release!: () => void;
  const reached = new Promise<void>((resolve) => {
    arrive = resolve;
  });
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const pass = (): Promise<void> => {
    arrive();
    return released;
  };
  return { reached, release, pass };
}
