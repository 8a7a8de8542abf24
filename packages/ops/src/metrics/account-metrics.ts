import type { AccountStatus } from "@turnpike/core";
import { conditionOf } from "../health.js";
import { type Family, family } from "./family.js";

/** The pool as it is now. Failover hides a dead account from the clients, so this is where it shows. */
export function accountFamilies(accounts: readonly AccountStatus[]): Family[] {
  const windows = accounts.flatMap(({ id, quota }) =>
    quota.map((window) => ({
      ...window,
      labels: { account: id, window: window.name, ...(window.model && { model: window.model }) },
    })),
  );
  return [
    family(
      "turnpike_account_state",
      "Always 1, labelled with the account's state and its cause.",
      accounts.map(({ id, state, cause = "none" }) => ({ labels: { account: id, state, cause }, value: 1 })),
    ),
    family(
      "turnpike_account_condition",
      "Always 1, labelled with the word that the dashboard and turnpike status show for the account.",
      accounts.map((account) => ({ labels: { account: account.id, condition: conditionOf(account) }, value: 1 })),
    ),
    family(
      "turnpike_account_running_turns",
      "Turns that the account is serving.",
      accounts.map(({ id, inFlight }) => ({ labels: { account: id }, value: inFlight })),
    ),
    family(
      "turnpike_account_spent_models",
      "Models whose own limit is spent on the account.",
      accounts.map(({ id, spentModels }) => ({ labels: { account: id }, value: spentModels.length })),
    ),
    family(
      "turnpike_account_quota_used_ratio",
      "How much of a limit is used, from 0 to 1.",
      windows.map(({ labels, usedPercent }) => ({ labels, value: usedPercent / 100 })),
    ),
    family(
      "turnpike_account_quota_reset_timestamp_seconds",
      "When a limit resets, in Unix time.",
      windows.flatMap(({ labels, resetsAt }) => (resetsAt === undefined ? [] : [{ labels, value: resetsAt / 1000 }])),
    ),
  ];
}
