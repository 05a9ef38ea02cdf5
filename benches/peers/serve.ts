// What both peers share: their settings, their processes and a plain HTTP server.

import cluster from "node:cluster";
import { createServer } from "node:http";

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

export const databaseUrl = setting("DATABASE_URL");
export const secret = setting("BENCH_WEBHOOK_SECRET");
export const role = setting("ROLE");
export const poolSize = Number(setting("POOL"));

/** Runs `migrate` once, and then `run` in each process. */
export async function start(migrate: () => Promise<void>, run: () => void): Promise<void> {
  const processes = Number(setting("PROCESSES"));
  if (cluster.isPrimary) await migrate();
  if (cluster.isWorker || processes === 1) return run();
  for (let n = 0; n < processes; n++) cluster.fork();
}

export function listen(receive: (body: Buffer, signature: string) => Promise<void>): void {
  const server = createServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on("data", (chunk: Buffer) => chunks.push(chunk));
    request.on("end", async () => {
      try {
        if (request.method === "POST") {
          await receive(Buffer.concat(chunks), String(request.headers["stripe-signature"]));
        }
      } catch (error) {
        console.error(error);
        response.statusCode = 500;
      }
      response.end('{"received":true}');
    });
  });
  server.keepAliveTimeout = 75_000;
  server.listen(Number(setting("PORT")), "127.0.0.1");
}
