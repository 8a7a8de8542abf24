/** Whether a load balancer should send turns here. `/readyz` fails in any state but `ready`. */
export interface Readiness {
  readonly state: "ready" | "draining" | "loading_keys";
  /** For an operator, in any state but `ready`. */
  readonly reason?: string;
}
