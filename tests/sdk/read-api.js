// Reads the test provider through Stripe's own SDK, and prints what it found: node read-api.js PORT KEY
import Stripe from "stripe";

const [port, key] = process.argv.slice(2);
const connect = (secret) => new Stripe(secret, { host: "127.0.0.1", port, protocol: "http", maxNetworkRetries: 0 });
const stripe = connect(key);
const all = (list) => list.autoPagingToArray({ limit: 10_000 });
const failure = (request) => request.then(() => "none", (error) => error.type);

const expand = ["data.balance_transaction", "data.failure_balance_transaction"];
const found = {
  PaymentIntent: await all(stripe.paymentIntents.list({ created: { gte: 1 } })),
  Charge: await all(stripe.charges.list({ expand })),
  Refund: await all(stripe.refunds.list({ expand })),
  Dispute: await all(stripe.disputes.list()),
  errors: [
    await failure(stripe.charges.retrieve("ch_none")),
    await failure(connect("sk_test_wrong").charges.list()),
    await failure(stripe.charges.list({ updated: 1 })),
  ],
};
console.log(JSON.stringify(found));
