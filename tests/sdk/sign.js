// Prints the Stripe-Signature that Stripe's own SDK gives a body: node sign.js SECRET BODY_FILE
import { readFileSync } from "node:fs";
import Stripe from "stripe";

const [secret, file] = process.argv.slice(2);
console.log(Stripe.webhooks.generateTestHeaderString({ secret, payload: readFileSync(file, "utf8") }));
