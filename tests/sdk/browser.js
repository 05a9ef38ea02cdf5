// What the browser tests share: Chromium, and a check of each page that it is shown.
import { existsSync } from "node:fs";
import axe from "axe-core";
import { chromium } from "playwright-core";

const PHONE = 375;
const DESKTOP = 1280;
const SERIOUS = ["serious", "critical"];

// `origins` are all that the page may load from. Whatever goes wrong is added to `problems`.
export async function openBrowser(origins, options = {}) {
  const onPath = process.env.PATH.split(":").map((folder) => `${folder}/chromium`).find(existsSync);
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath });
  const page = await browser.newPage(options);

  const problems = [];
  page.on("console", (message) => {
    // Chromium logs the status of a page that tells of a mistake.
    const isOfErrorPage = /status of 4\d\d/.test(message.text()) && !/\.(css|svg|ico)$/.test(message.location().url);
    if (!isOfErrorPage) problems.push(message.text());
  });
  page.on("dialog", (dialog) => problems.push(`a script ran: ${dialog.message()}`));
  page.on("request", (request) => {
    if (!origins.some((origin) => request.url().startsWith(origin))) problems.push(`loaded ${request.url()}`);
  });

  // Checks the page on a phone in the dark, and on a desktop in the light.
  async function look(name) {
    await page.evaluate(axe.source);
    for (const [width, colorScheme] of [[PHONE, "dark"], [DESKTOP, "light"]]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) {
        problems.push(`${name} is wider than ${width}`);
      }

      // axe would otherwise fetch the styles itself, which the page's policy forbids.
      const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
      for (const { id, impact, nodes } of violations) {
        if (SERIOUS.includes(impact)) problems.push(`${name} at ${width}: ${id} in ${nodes[0].html}`);
      }

      const folder = process.env.HOOKLEDGER_SCREENSHOTS;
      if (folder) {
        await page.screenshot({ path: `${folder}/${width}${name.replace(/\W/g, "_")}.png`, fullPage: true, caret: "initial" });
      }
    }
  }

  async function finish() {
    await browser.close();
    console.log(JSON.stringify(problems));
  }

  return { page, look, finish };
}

export function heading(page, name) {
  return page.getByRole("heading", { level: 1, name }).waitFor();
}

export async function logIn(page, base, token) {
  await page.goto(`${base}/login`);
  await page.getByLabel("Token", { exact: true }).fill(token);
  await page.getByRole("button", { name: "Log in", exact: true }).click();
  await page.getByRole("button", { name: "Log out", exact: true }).waitFor();
}
