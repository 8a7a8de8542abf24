import type { ComponentChildren, VNode } from "preact";

interface Props {
  readonly name: string;
  readonly usedPercent: number;
  /** The figures in words. */
  readonly children: ComponentChildren;
}

/** How much of one limit is used. */
export function MeterLine({ name, usedPercent, children }: Props): VNode {
  return (
    <div class="meter-line small">
      <span class="name muted">{name}</span>
      <span>{children}</span>
      <meter aria-label={`${name}, percent used`} value={usedPercent} max={100} low={75} high={95} optimum={0} />
    </div>
  );
}
