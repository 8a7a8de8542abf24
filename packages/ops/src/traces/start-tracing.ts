export interface TracingOptions {
  /** The collector's OTLP/HTTP address, such as `http://127.0.0.1:4318`. `/v1/traces` is added unless it is there. */
  readonly endpoint: string;
  /** Default: `turnpike`. */
  readonly serviceName?: string | undefined;
}

export interface Tracing {
  /** Resolves once spans are recorded. A turn that ends before that has none. */
  readonly ready: Promise<void>;
  /** Sends the spans that are still queued. It resolves even when the collector is down. */
  shutdown(): Promise<void>;
}

/**
 * Makes an OTLP/HTTP exporter the process's provider, loading it in the background.
 * A host that has its own OpenTelemetry setup needs only `traceTurns`.
 */
export function startTracing({ endpoint, serviceName = "turnpike" }: TracingOptions): Tracing {
  const url = new URL(endpoint);
  url.pathname = url.pathname.replace(/(\/v1\/traces)?\/?$/, "/v1/traces");
  const started = registerExporter(url.href, serviceName);
  return { ready: started.then(() => {}), shutdown: async () => (await started)() };
}

async function registerExporter(url: string, serviceName: string): Promise<() => Promise<void>> {
  const [{ propagation, trace }, { W3CTraceContextPropagator }, { OTLPTraceExporter }, resources, sdk] =
    await Promise.all([
      import("@opentelemetry/api"),
      import("@opentelemetry/core"),
      import("@opentelemetry/exporter-trace-otlp-http"),
      import("@opentelemetry/resources"),
      import("@opentelemetry/sdk-trace"),
      import("./record-spans.js"),
    ]);
  const provider = new sdk.TracerProvider({
    resource: resources.defaultResource().merge(resources.resourceFromAttributes({ "service.name": serviceName })),
    spanProcessors: [new sdk.BatchSpanProcessor({ exporter: new OTLPTraceExporter({ url, timeoutMillis: 3000 }) })],
  });
  const ownsProvider = trace.setGlobalTracerProvider(provider);
  const ownsPropagator = propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  return async () => {
    // The first turn's spans wait for this module, so they are queued once it is here.
    await import("./record-spans.js");
    await provider.shutdown().catch(() => {});
    if (ownsProvider) trace.disable();
    if (ownsPropagator) propagation.disable();
  };
}
