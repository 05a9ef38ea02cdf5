// The receiver that a careful team writes for itself: one inbox insert a request, and one transaction an
// event. Its statements are prepared, and its bodies compressed as Hookledger's are.

import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import Stripe from "stripe";
import { databaseUrl, listen, poolSize, role, secret, start } from "./serve.js";

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS inbox (
    id bigserial PRIMARY KEY, event_id text NOT NULL UNIQUE, type text NOT NULL, body text COMPRESSION lz4 NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now(), processed_at timestamptz);
  CREATE INDEX IF NOT EXISTS inbox_pending ON inbox (id) WHERE processed_at IS NULL;
  CREATE TABLE IF NOT EXISTS payments (
    id text PRIMARY KEY, currency text NOT NULL, captured bigint NOT NULL, captured_before bigint NOT NULL DEFAULT 0,
    refunded bigint NOT NULL, disputed bigint NOT NULL);
  CREATE TABLE IF NOT EXISTS ledger (
    id bigserial PRIMARY KEY, event_id text NOT NULL UNIQUE, payment_id text NOT NULL, debit text NOT NULL,
    credit text NOT NULL, amount bigint NOT NULL, currency text NOT NULL, created_at timestamptz NOT NULL DEFAULT now());
  CREATE TABLE IF NOT EXISTS outbox (
    id bigserial PRIMARY KEY, type text NOT NULL, payload json NOT NULL, created_at timestamptz NOT NULL DEFAULT now())`;

const STATEMENTS = {
  store: "INSERT INTO inbox (event_id, type, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
  mark: `UPDATE inbox SET processed_at = now() WHERE id =
    (SELECT id FROM inbox WHERE processed_at IS NULL ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING body`,
  payment: `INSERT INTO payments AS p (id, currency, captured, refunded, disputed) VALUES ($1, $2, $3, $4, $5)
    ON CONFLICT (id) DO UPDATE SET captured_before = p.captured, captured = greatest(p.captured, $3),
      refunded = p.refunded + $4, disputed = p.disputed + $5 RETURNING *`,
  ledger: "INSERT INTO ledger (event_id, payment_id, debit, credit, amount, currency) VALUES ($1, $2, $3, $4, $5, $6)",
  outbox: "INSERT INTO outbox (type, payload) VALUES ($1, $2)",
};

const stripe = new Stripe("sk_test_never_used");
const newPool = (): pg.Pool => new pg.Pool({ connectionString: databaseUrl, max: poolSize });

function query(db: pg.Pool | pg.PoolClient, name: keyof typeof STATEMENTS, ...values: unknown[]): Promise<pg.QueryResult> {
  return db.query({ name, text: STATEMENTS[name], values });
}

/** The total captured so far, and what this event adds to the refunds and to the disputes. */
function money({ type, data: { object } }: Stripe.Event): [number, number, number] {
  const amount = "amount" in object ? Number(object.amount) : 0;
  if (type === "refund.created") return [0, amount, 0];
  if (type === "refund.failed") return [0, -amount, 0];
  if (type === "charge.dispute.funds_withdrawn") return [0, 0, amount];
  if (type === "charge.dispute.funds_reinstated") return [0, 0, -amount];
  if (object.object === "payment_intent") return [object.amount_received, 0, 0];
  return [object.object === "charge" && object.status === "succeeded" ? object.amount_captured : 0, 0, 0];
}

async function book(db: pg.PoolClient, event: Stripe.Event): Promise<void> {
  const object = event.data.object as { id: string; payment_intent?: string; currency: string };
  const [id, currency] = [object.payment_intent ?? object.id, object.currency.toUpperCase()];
  const [captured, refunded, disputed] = money(event);
  const [payment] = (await query(db, "payment", id, currency, captured, refunded, disputed)).rows;
  const transfers: [string, string, number][] = [
    ["provider_balance", "sales", payment.captured - payment.captured_before],
    ["refunds", "provider_balance", refunded],
    ["disputes", "provider_balance", disputed],
  ];
  for (const [debit, credit, amount] of transfers) {
    if (amount !== 0) await query(db, "ledger", event.id, id, debit, credit, amount, currency);
  }
  await query(db, "outbox", event.type, payment);
}

async function work(pool: pg.Pool): Promise<never> {
  const db = await pool.connect();
  for (;;) {
    await db.query("BEGIN");
    const [row] = (await query(db, "mark")).rows;
    if (row) await book(db, JSON.parse(row.body));
    await db.query("COMMIT");
    if (!row) await sleep(20);
  }
}

await start(
  async () => {
    const pool = newPool();
    await pool.query(SCHEMA);
    await pool.end();
  },
  () => {
    const [intake, workers] = [newPool(), newPool()];
    for (let n = 0; role !== "intake" && n < poolSize; n++) void work(workers);
    listen(async (body, signature) => {
      const event = stripe.webhooks.constructEvent(body, signature, secret);
      await query(intake, "store", event.id, event.type, body.toString());
    });
  },
);
