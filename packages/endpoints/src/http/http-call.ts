import {
  allowedFromClient,
  asFailure,
  type Call,
  type Client,
  createTurn,
  hasInput,
  newRequestId,
  type Translation,
  type TurnFailure,
  toHeaderMap,
} from "@turnpike/core";
import { readBody } from "../body/read-body.js";
import type { Connection, Connections } from "../limits/connections.js";
import type { InFlightBytes } from "../limits/fair-limit.js";
import { noteAuthenticated } from "../limits/unauthenticated.js";
import { shuttingDown } from "../refusals.js";
import { reportRefusal } from "../report-refusal.js";
import { routeCall } from "../routes.js";
import { TurnRun } from "../turn-run.js";
import { type ChosenDialect, chooseDialect } from "./choose-dialect.js";
import { corsHeaders, preflightHeaders } from "./cors.js";
import { HttpReply } from "./http-reply.js";
import type { HttpRequest, HttpResponse } from "./messages.js";

const NO_BODY = Buffer.from("{}");
/** A client that is still sending would see a reset, not its refusal, if the connection closed at once. */
const LINGER_MS = 5000;

/** Serves one HTTP request, from its headers to the end of its reply. */
export class HttpCall {
  readonly #id = newRequestId();
  readonly #arrivedAt = performance.now();
  readonly #connections: Connections;
  readonly #request: HttpRequest;
  readonly #response: HttpResponse;
  readonly #chosen: ChosenDialect;
  readonly #reply: HttpReply;
  #connection: Connection | undefined;
  #inFlight: InFlightBytes | undefined;
  #run: TurnRun | undefined;
  /** The client has its answer, or has left. */
  #over = false;

  constructor(connections: Connections, request: HttpRequest, response: HttpResponse) {
    this.#connections = connections;
    this.#request = request;
    this.#response = response;
    const stallMs = (): number => connections.options.settings().timeouts.idleMs;
    this.#chosen = chooseDialect(connections.options.dialects, request);
    this.#reply = new HttpReply(response, this.#id, this.#chosen.dialect, stallMs);
  }

  /** Never rejects. `known` is the client of an in-process call, which skips authentication. */
  async serve(known?: Client): Promise<void> {
    const { method, headers } = this.#request;
    const { dialect, url, failure } = this.#chosen;
    const connections = this.#connections;
    if (this.#response.destroyed) return;
    this.#response.on("close", () => this.#close());
    // Node gives a pipelined response no socket until the earlier ones end, and no "close" if the connection drops first.
    if (this.#response.socket === null) this.#closeWithConnection();
    try {
      connections.checkOrigin(headers);
      if (headers.origin !== undefined && method === "OPTIONS") return this.#preflight(headers.origin);
      if (headers.origin !== undefined) this.#reply.headers(corsHeaders(headers.origin));
      if (failure) throw failure;
      const call = routeCall(method, url);
      if (connections.draining) throw shuttingDown();
      const client = await (known ?? connections.options.authenticate({ headers }));
      if (this.#over) return;
      noteAuthenticated(this.#request.socket);
      const inFlight = this.#enter(client);
      const settings = connections.options.settings();
      const body = hasInput(call) ? await readBody(this.#request, settings, inFlight) : NO_BODY;
      if (this.#over) return;
      const { maxJsonDepth } = settings.limits;
      const translation = await dialect.translate({ id: this.#id, call, headers, body, maxJsonDepth });
      if (this.#over) return;
      // A translation takes the body's place in memory, and may be the larger of the two.
      const translatedBytes = translation.request.chunks().reduce((sum, chunk) => sum + chunk.length, 0);
      inFlight.resizeOrThrow(Math.max(inFlight.size, translatedBytes));
      this.#start(call, client, translation);
    } catch (error) {
      this.#refuse(asFailure(error));
    }
  }

  #closeWithConnection(): void {
    const { socket } = this.#request;
    const close = (): void => this.#close();
    socket?.setMaxListeners(0).once("close", close);
    this.#response.once("socket", () => socket?.off("close", close));
  }

  #preflight(origin: string): void {
    this.#response.writeHead(204, { "x-request-id": this.#id, ...preflightHeaders(origin, this.#request.headers) });
    this.#response.end();
  }

  #enter(client: Client): InFlightBytes {
    const abort = (failure: TurnFailure): void => {
      if (!this.#run) this.#refuse(failure);
      else this.#run.error(failure.with({ mayBeRunning: this.#run.turn.request.isBackground }));
    };
    this.#connection = { id: this.#id, client, abort, destroy: () => this.#response.destroy() };
    this.#connections.add(this.#connection);
    this.#inFlight = this.#connections.trackBytes(client);
    return this.#inFlight;
  }

  #start(routed: Call, client: Client, translation: Translation): void {
    const { request, call = routed, droppedFields: removedFields } = translation;
    const headers = allowedFromClient({ ...this.#request.headers, ...translation.headers });
    const dialect = this.#chosen.dialect.name;
    const turn = createTurn({ id: this.#id, call, request, client, headers, dialect, removedFields });
    turn.record.delivery.uploadMs = Math.round(performance.now() - this.#arrivedAt);
    this.#reply.open(translation);
    this.#run = new TurnRun(this.#connections, turn, this.#reply);
    this.#run.start();
  }

  #refuse(failure: TurnFailure): void {
    if (this.#over) return;
    this.#over = true;
    this.#inFlight?.release();
    if (failure.status === 405 && failure.headers) this.#reply.headers(failure.headers);
    // So that the client's next try is on a new connection, which may lead to another replica.
    if (this.#connections.draining) this.#reply.headers({ connection: "close" });
    const refused = { id: this.#id, via: "http", client: this.#connection?.client, toldBy: "status" } as const;
    try {
      this.#reply.refuse(reportRefusal(this.#connections, failure, refused, toHeaderMap(this.#request.headers)));
    } catch (error) {
      this.#reply.failPlainly(this.#connections.report(error, this.#id));
    }
  }

  #close(): void {
    this.#over = true;
    this.#run?.cancel();
    this.#reply.close();
    this.#inFlight?.release();
    if (this.#connection) this.#connections.remove(this.#connection);
    if (!this.#request.complete && !this.#request.destroyed) discardUpload(this.#request);
  }
}

function discardUpload(request: HttpRequest): void {
  const timer = setTimeout(() => request.destroy(), LINGER_MS).unref();
  request.resume().once("close", () => clearTimeout(timer));
}
