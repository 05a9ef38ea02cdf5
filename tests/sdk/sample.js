// Sends a destination a sample, and looks at its answer: node sample.js URL TOKEN
import { heading, logIn, openBrowser } from "./browser.js";

const [base, token] = process.argv.slice(2);
const { page, look, finish } = await openBrowser([base]);

await logIn(page, base, token);
await page.goto(`${base}/deliveries`);
await page.getByText("Test a destination").click();
await look("/sample form");

await page.getByLabel("A sample of").selectOption("order.paid");
await page.getByRole("button", { name: "Send a sample" }).click();
await heading(page, "Sample");
await look("/sample answer");
await finish();
