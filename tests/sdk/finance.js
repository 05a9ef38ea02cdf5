// Explains a deposit by clicks, and looks at each page for finance: node finance.js URL TOKEN AMOUNT PAYOUT
import { heading, logIn, openBrowser } from "./browser.js";

const [base, token, amount, payout] = process.argv.slice(2);
const { page, look, finish } = await openBrowser([base]);

async function follow(name, title) {
  await page.getByRole("link", { name }).first().click();
  await heading(page, title);
  await look(`/finance ${title}`);
}

await logIn(page, base, token);
await follow("Where is the money?", "Where is the money?");

await page.getByLabel("To explain a deposit").fill(amount);
await page.getByRole("button", { name: "Find its payout" }).click();
await follow(payout, `Payout ${payout}`);
await follow(/^Payments$/, "Settlement lines");
await follow("capture", "Line");
await follow(/^pi_/, "Payment");

for (const path of ["/payouts", "/fees", "/balances", "/mismatches", "/"]) {
  await page.goto(base + path);
  await look(`/finance ${path}`);
}
await finish();
