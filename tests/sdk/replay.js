// Replays refunds under new IDs: node replay.js URL TOKEN
import { heading, logIn, openBrowser } from "./browser.js";

const [base, token] = process.argv.slice(2);
const { page, look, finish } = await openBrowser([base]);

await logIn(page, base, token);
await page.goto(`${base}/deliveries`);
await page.getByText("Send earlier messages").click();
await look("/deliveries/replay-form");
await page.getByLabel("Written since").fill("Tuesday");
await page.getByLabel("Types").fill("payment.refunded");
await page.getByLabel("under new IDs").check();
await page.getByRole("button", { name: "Preview" }).click();
await page.getByRole("alert").waitFor();
await look("/deliveries/replay-refused");

await page.getByLabel("Written since").fill("1h");
await page.getByRole("button", { name: "Preview" }).click();
await heading(page, "Check before you confirm");
await look("/deliveries/replay-preview");
await page.getByLabel("Why").fill("a bug");
await page.getByRole("button", { name: "Confirm" }).click();
await heading(page, "Under way");

await page.goto(`${base}/deliveries`);
await look("/deliveries/replayed");
await page.goto(`${base}/deliveries/2`);
await look("/deliveries/replayed-one");
await finish();
