// Uploads a statement, and confirms a suggestion: node bank.js URL TOKEN FILE
import { heading, logIn, openBrowser } from "./browser.js";

const [base, token, file] = process.argv.slice(2);
const { page, look, finish } = await openBrowser([base]);

async function upload(statement) {
  await page.getByLabel("Bank account").fill("main");
  await page.getByLabel("File").setInputFiles(statement);
  await page.getByRole("button", { name: "Preview" }).click();
}

async function confirm(name) {
  await heading(page, "Check before you confirm");
  await look(name);
  await page.getByLabel("Why").fill("checked");
  await page.getByRole("button", { name: "Confirm" }).click();
  await heading(page, "Done");
}

await logIn(page, base, token);
await page.goto(`${base}/bank/imports`);
await upload({ name: "january.pdf", mimeType: "application/pdf", buffer: Buffer.from("%PDF-1.7") });
await page.getByRole("alert").waitFor();
await look("/bank/refused");
await upload(file);
await confirm("/bank/import-preview");

await page.goto(`${base}/bank/suggestions`);
await look("/bank/suggestions-open");
await page.getByRole("button", { name: "Match" }).click();
await confirm("/bank/match-preview");
await page.goto(`${base}/bank`);
await look("/bank/matched");
await finish();
