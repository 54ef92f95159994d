// node approve.cjs URL BUTTON WRONG-TOKEN RIGHT-TOKEN
// Uses the approval page in Chromium, first with the wrong token, and prints what it saw as JSON.
const { chromium } = require("playwright-core");

async function main(url, button, wrongToken, rightToken) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(120_000);
    const submit = async (token) => {
      await page.getByLabel("Your approver token").fill(token);
      await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: button }).click()]);
    };
    await page.goto(url);
    const facts = await page.locator("dd").allTextContents();
    const scripts = await page.locator("script").count();
    await submit(wrongToken);
    const refusal = await page.getByRole("alert").textContent();
    await submit(rightToken);
    const outcome = await page.getByRole("heading").textContent();
    console.log(JSON.stringify({ facts, scripts, refusal, outcome }));
  } finally {
    await browser.close();
  }
}

main(...process.argv.slice(2));
