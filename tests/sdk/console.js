// Uses the console in Chromium, and prints what went wrong: node console.js URL TOKEN PATH…
import { existsSync } from "node:fs";
import { chromium } from "playwright-core";

const [base, token, ...paths] = process.argv.slice(2);
const onPath = process.env.PATH.split(":").map((folder) => `${folder}/chromium`).find(existsSync);
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath });
const page = await browser.newPage();
const problems = [];
page.on("console", (message) => problems.push(message.text()));
page.on("dialog", (dialog) => problems.push(`a script ran: ${dialog.message()}`));
page.on("request", (request) => request.url().startsWith(base) || problems.push(`loaded ${request.url()}`));

async function look(name) {
  for (const width of [375, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) {
      problems.push(`${name} is wider than ${width}`);
    }
    const folder = process.env.HOOKLEDGER_SCREENSHOTS;
    if (folder) {
      await page.screenshot({ path: `${folder}/${width}${name.replace(/\W/g, "_")}.png`, fullPage: true, caret: "initial" });
    }
  }
}

async function enter() {
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
}

async function typeInFocusedField(text) {
  await page.waitForSelector("input:focus");
  await page.keyboard.type(text);
}

async function tabTo(label) {
  for (let presses = 0; presses < 60; presses++) {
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
await page.getByRole("heading", { name: "Done" }).waitFor();

await page.getByRole("searchbox").fill("ch_pi_3");
await enter();
await page.getByRole("heading", { name: "Payment pi_3" }).waitFor();
await browser.close();
console.log(JSON.stringify(problems));
