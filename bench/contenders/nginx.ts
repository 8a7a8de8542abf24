import { freePort } from "../../system/support/free-port.js";
import { type Contender, endpointAt } from "./contender.js";

/** The floor: one worker that copies bytes, and reads neither requests nor events. */
export function nginx(program: string): Contender {
  return {
    name: "nginx",
    cannot: (_, { deflate }) => (deflate ? "does not inflate" : undefined),
    async start(rig, { baseUrl, apiKeys }) {
      const port = await freePort();
      const file = rig.write("nginx.conf", configFor(port, new URL(baseUrl).host));
      const command = [program, "-p", rig.dir, "-e", "stderr", "-c", file];
      return { ...endpointAt(port, apiKeys[0]), pid: await rig.serve({ command }, port) };
    },
  };
}

function configFor(port: number, upstreamHost: string): string {
  const scratchPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
  return `
    ${process.getuid?.() === 0 ? "user root;" : ""}
    daemon off;
    master_process off;
    pid nginx.pid;
    events { worker_connections 4096; }
    http {
      access_log off;
      ${scratchPaths.join(" ")}
      keepalive_requests 1000000;
      client_max_body_size 0;
      client_body_buffer_size 256k;
      map $http_upgrade $hop { default upgrade; "" ""; }
      upstream mock { server ${upstreamHost}; keepalive 256; keepalive_requests 1000000; }
      server {
        listen 127.0.0.1:${port} backlog=4096;
        location / {
          proxy_pass http://mock;
          proxy_http_version 1.1;
          proxy_set_header Upgrade $http_upgrade;
          proxy_set_header Connection $hop;
          proxy_buffering off;
          proxy_request_buffering off;
          proxy_buffer_size 64k;
          proxy_buffers 4 64k;
          proxy_read_timeout 1h;
        }
      }
    }`;
}
