// A plug-in that Turnpike loads ten times. Like a user's own, it changes each request and looks at each event.
import { filter } from "rxjs";
import { definePlugin } from "turnpike";

export default definePlugin({
  setup: () => ({
    policy: (next) => (turn) => {
      const request = turn.request.with({ safety_identifier: `${turn.client.id}:${turn.request.model}` });
      return next({ ...turn, request }).pipe(filter(({ type }) => type !== "response.reasoning_text.delta"));
    },
  }),
});
