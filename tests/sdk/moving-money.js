// Takes each action that moves money as an impatient person would: node moving-money.js URL TOKEN HELD_EVENT
import assert from "node:assert/strict";
import { heading, logIn, openBrowser } from "./browser.js";

const [base, token, heldEvent] = process.argv.slice(2);
const { page, look, finish } = await openBrowser([base]);

const FLOWS = [
  { path: "/dead-letters", button: "Replay these", money: "capture $50.00" },
  { path: "/conflicts/1", button: "Take the other", money: "capture $890.00" },
  { path: "/events/2", button: "Discard", money: "capture reversal $20.00" },
  { path: `/events/${heldEvent}`, button: "Release", money: "capture $30.00" },
];

async function assertResult(money) {
  await heading(page, "Done");
  assert.ok((await page.getByRole("status").innerText()).includes(money), money);
  assert.equal(await page.getByRole("button", { name: "Confirm" }).count(), 0);
}

// Both clicks reach the service, and the first one's answer never arrives, as on a slow network.
async function doubleClick(button) {
  const posts = [];
  await page.route(/\/previews\//, (route) => {
    if (route.request().method() !== "POST") return route.continue();
    posts.push(posts.length === 0 ? route.fetch({ maxRedirects: 0 }) : route.continue());
  });

  await button.evaluate((element) => {
    element.click();
    setTimeout(() => element.click(), 150);
  });
  await heading(page, "Done");
  const [first] = await Promise.all(posts);
  assert.deepEqual([posts.length, first.status()], [2, 303]);
  await page.unrouteAll();
}

await logIn(page, base, token);
for (const { path, button, money } of FLOWS) {
  await page.goto(base + path);
  await page.getByRole("button", { name: button, exact: true }).click();
  await heading(page, "Check before you confirm");
  await look(`/preview ${button}`);

  await page.reload();
  await page.getByLabel("Why, for the record").fill("checked");
  await doubleClick(page.getByRole("button", { name: "Confirm" }));
  await assertResult(money);
  await look(`/done ${button}`);

  await page.reload();
  await assertResult(money);

  // Back leads to the preview's address or past it, and neither has a live form.
  await page.goBack();
  if (page.url().includes("/previews/")) await assertResult(money);
  await page.goForward();
  await assertResult(money);
}
await finish();
