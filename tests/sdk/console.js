// Looks at pages, and replays a dead letter by keyboard alone: node console.js URL TOKEN PATH…
import { heading, openBrowser } from "./browser.js";

const [base, token, ...paths] = process.argv.slice(2);
const { page, look, finish } = await openBrowser([base]);

async function enter() {
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
}

async function typeInFocusedField(text) {
  await page.waitForSelector("input:focus");
  await page.keyboard.type(text);
}

async function tabTo(label) {
  for (let presses = 0; presses < 80; presses++) {
    await page.keyboard.press("Tab");
    if ((await page.evaluate(() => document.activeElement.textContent)) === label) return;
  }
  throw new Error(`the keyboard does not reach ${label}`);
}

await page.goto(`${base}/dead-letters`);
await look("/login");
await typeInFocusedField("on-call");
await page.keyboard.press("Tab");
await page.keyboard.type(token);
await enter();
for (const path of paths) {
  await page.goto(base + path);
  await look(path);
}

await page.goto(`${base}/dead-letters`);
await tabTo("Replay");
await enter();
await page.getByText("$7.00").first().waitFor();
await look("/preview");
await typeInFocusedField("mended");
await enter();
await heading(page, "Done");
await look("/done");

await page.getByRole("searchbox").first().fill("ch_pi_3");
await enter();
await heading(page, "Payment pi_3");
await finish();
