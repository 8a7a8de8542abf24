import type { Turn } from "@turnpike/core";

/** Whether the account that is serving a create keeps its response. An omitted `store` means true. */
export function isStored({ record, request }: Turn): boolean {
  return (
    record.account?.stores === true && !record.answeredLocally && request.get("store") !== false && !request.isPrewarm
  );
}
