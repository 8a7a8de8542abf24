// `inside-namespace.js <socket> <command...>` runs the command, with 127.0.0.1:8080 leading to the Unix socket.
import { execFileSync, spawn } from "node:child_process";
import { connect, createServer } from "node:net";

const [path = "", program = "", ...args] = process.argv.slice(2);
execFileSync("ip", ["link", "set", "lo", "up"], { env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } });

createServer((client) => {
  const gateway = connect(path);
  client.on("error", () => gateway.destroy()).pipe(gateway);
  gateway.on("error", () => client.destroy()).pipe(client);
}).listen(8080, "127.0.0.1", () => {
  const child = spawn(program, args, { stdio: "inherit" });
  child.on("exit", (code) => process.exit(code ?? 1));
  process.on("SIGTERM", () => child.kill("SIGKILL"));
});
