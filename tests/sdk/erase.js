// Erases a customer from their page: node erase.js URL TOKEN CUSTOMER
import { heading, logIn, openBrowser } from "./browser.js";

const [base, token, customer] = process.argv.slice(2);
const { page, look, finish } = await openBrowser([base]);

await logIn(page, base, token);
await page.goto(`${base}/customers?id=${customer}`);
await look("/erase customer");

await page.getByRole("button", { name: "Erase this customer" }).click();
await heading(page, "Check before you confirm");
await look("/erase preview");

await page.getByLabel("Why, for the record").fill("asked");
await page.getByRole("button", { name: "Confirm" }).click();
await heading(page, "Done");
await look("/erase result");
await finish();
