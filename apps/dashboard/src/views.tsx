import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Health } from "../api.js";
import { Accounts } from "./accounts/accounts.js";
import { Traffic } from "./charts/traffic.js";
import { HealthLine } from "./health-line.js";
import { Keys } from "./keys/keys.js";
import { Brand } from "./parts/brand.js";
import { chosen, linkTo, type Route, useRoute } from "./route.js";
import { TurnDetail } from "./turns/turn-detail.js";
import { Turns } from "./turns/turns.js";
import { Usage } from "./usage/usage.js";
import { usePoll } from "./use-poll.js";

const TITLES = { overview: "Overview", turns: "Turns", usage: "Usage", keys: "Keys" };
const HEALTH_POLL_MS = 2000;
/** Short, so that a gateway that has frozen does not look well for long. */
const HEALTH_TIMEOUT_MS = 4000;

/** What a signed-in operator sees: the navigation, the gateway's health, and the view that the URL names. */
export function Views({ onSignOut }: { onSignOut(): void }): VNode {
  const route = useRoute();
  const view = chosen(route.view, TITLES);
  const health = usePoll<Health>("health", HEALTH_POLL_MS, HEALTH_TIMEOUT_MS);
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${TITLES[view]} · Turnpike`;
    // The link that led here may be gone, and the keyboard's focus with it.
    if (document.activeElement === document.body) main.current?.focus();
  }, [view, route.id]);

  return (
    <>
      <header class="top">
        <Brand />
        <nav aria-label="Views">
          {Object.entries(TITLES).map(([name, title]) => (
            <a key={name} href={linkTo(name)} aria-current={name === view ? "page" : undefined}>
              {title}
            </a>
          ))}
        </nav>
        <button type="button" onClick={onSignOut}>
          Sign out
        </button>
      </header>
      <main class="sections" ref={main} tabIndex={-1}>
        <HealthLine health={health} />
        {health.data && (
          <div class={health.error ? "views stale" : "views"}>
            <View view={view} route={route} now={health.data.now} />
          </div>
        )}
      </main>
    </>
  );
}

function View({ view, route, now }: { view: keyof typeof TITLES; route: Route; now: number }): VNode {
  if (view === "turns") return route.id ? <TurnDetail key={route.id} id={route.id} /> : <Turns route={route} />;
  if (view === "usage") return <Usage route={route} now={now} />;
  if (view === "keys") return <Keys route={route} now={now} />;
  return (
    <>
      <Accounts route={route} />
      <Traffic route={route} />
    </>
  );
}
