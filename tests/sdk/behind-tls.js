// Signs on behind a proxy that ends TLS: node behind-tls.js CONSOLE_URL ISSUER TOKEN
import assert from "node:assert/strict";
import { heading, logIn, openBrowser } from "./browser.js";

const [base, issuer, token] = process.argv.slice(2);
const { page, look, finish } = await openBrowser([base, issuer], { ignoreHTTPSErrors: true });
const browser = page.context();

async function signOnAs(account, path) {
  // The provider would remember the last person.
  await browser.clearCookies();
  await page.goto(base + path);
  await look("/login with sign-on");
  await page.getByRole("link", { name: "Log in with single sign-on" }).click();
  await page.getByRole("link", { name: account, exact: true }).click();
}

async function onlyCookie() {
  const cookies = await browser.cookies(`${base}/login/callback`);
  const found = cookies.map(({ name, secure, httpOnly, sameSite }) => ({ name, secure, httpOnly, sameSite }));
  assert.deepEqual(found, [{ name: "hookledger_session", secure: true, httpOnly: true, sameSite: "Lax" }]);
  return cookies[0];
}

await signOnAs("outsider", "/");
await page.getByRole("alert").getByText("no group of outsider@example.com").waitFor();
await look("/refused");

await signOnAs("support", "/events/1");
await page.getByText("Your role may not read bodies").waitFor();
assert.equal(page.url(), `${base}/events/1`);
assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
await look("/event as viewer");

const cookie = await onlyCookie();
await page.getByRole("button", { name: "Log out" }).click();
await page.getByText("You are logged out.").waitFor();
await browser.addCookies([cookie]);
await page.goto(`${base}/payments`);
await heading(page, "Log in to Hookledger");

await signOnAs("lead", "/events/1");
await page.getByRole("button", { name: "Discard", exact: true }).click();
await page.getByLabel("Why, for the record").fill("forged");
await page.getByRole("button", { name: "Confirm" }).click();
await heading(page, "Done");

await browser.clearCookies();
await logIn(page, base, token);
await onlyCookie();
await finish();
