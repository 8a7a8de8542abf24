import type { ComponentChildren, VNode } from "preact";

export function Problem({ message }: { message: string | undefined }): VNode | null {
  if (!message) return null;
  return (
    <p class="problem" role="alert">
      {message}
    </p>
  );
}

/** Stands where a list would be, and says how to fill it. */
export function Empty({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div class="card empty">
      <strong>{title}</strong>
      <p class="muted">{children}</p>
    </div>
  );
}
