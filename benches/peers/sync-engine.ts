// stripe-sync-engine, which mirrors Stripe's objects before it answers. It keeps no inbox and no ledger.

import { createRequire } from "node:module";
import type * as Engine from "@supabase/stripe-sync-engine";
import { databaseUrl, listen, poolSize, secret, start } from "./serve.js";

// Only its CommonJS build finds its migrations.
const { StripeSync, runMigrations }: typeof Engine = createRequire(import.meta.url)("@supabase/stripe-sync-engine");

await start(
  () => runMigrations({ databaseUrl, schema: "stripe" }),
  () => {
    const sync = new StripeSync({
      poolConfig: { connectionString: databaseUrl, max: poolSize },
      stripeSecretKey: "sk_test_never_used",
      stripeWebhookSecret: secret,
      // These would call Stripe.
      autoExpandLists: false,
      backfillRelatedEntities: false,
    });
    listen((body, signature) => sync.processWebhook(body, signature));
  },
);
