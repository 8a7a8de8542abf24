// A transport on the platform's `fetch`. It moves bytes and reports what happened; the pipeline does the rest.
import { EventSourceParserStream } from "eventsource-parser/stream";
import { Observable } from "rxjs";
import {
  classifyNetworkError,
  classifyResponse,
  type Handler,
  type RoutedTurn,
  TurnEvent,
  TurnFailure,
  upstreamBody,
  upstreamHeaders,
} from "turnpike";

export const fetchTransport: Handler<RoutedTurn> = (turn) =>
  new Observable((subscriber) => {
    const cancel = new AbortController();
    exchange(turn, cancel.signal, (event) => subscriber.next(event)).then(
      () => subscriber.complete(),
      (error) => subscriber.error(error instanceof TurnFailure ? error : classifyNetworkError(error, "response")),
    );
    return () => cancel.abort();
  });

async function exchange(turn: RoutedTurn, signal: AbortSignal, emit: (event: TurnEvent) => void): Promise<void> {
  const { account, call, flow, record } = turn;
  const credentials = await account.credentials();
  record.note({ transport: "fetch", credentials: credentials.fingerprint });
  const replying = fetch(account.route.baseUrl + call.path, {
    method: call.method,
    headers: { ...upstreamHeaders(turn, credentials, "sse"), "content-type": "application/json" },
    body: call.method === "POST" ? Buffer.concat(upstreamBody(turn, "sse").chunks) : undefined,
    redirect: "manual",
    signal,
  });
  // `fetch` tells neither when the upload ends nor how far a failed request got.
  emit(TurnEvent.uploaded);
  const reply = await replying.catch((error) => Promise.reject(classifyNetworkError(error.cause ?? error, "connect")));

  const headers = Object.fromEntries(reply.headers);
  if (!reply.ok || !reply.body) throw classifyResponse(reply.status, headers, await reply.text());
  emit(TurnEvent.ofHeaders(headers));
  if (!call.streams) return emit(TurnEvent.ofReply(Buffer.from(await reply.arrayBuffer())));

  const messages = reply.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { data } of messages) {
    const event = TurnEvent.fromBytes(Buffer.from(data));
    emit(event);
    if (event.kind === "terminal") return;
    await flow.resumed();
  }
}
