// node signed.js CHROMIUM HTML-FILE TEXT...
// Opens a sign-off or a trend on screen and in print. Each text must show in both, within the page's width.
// With PDF=FILE in the environment, it keeps the print.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, htmlFile, ...texts] = process.argv.slice(2);
const A4_WITHIN_MARGINS = 718; // pixels

async function checkShown(page) {
  const shown = await page.locator("main").innerText();
  for (const text of texts) assert.ok(shown.includes(text), `the page lacks ${text}`);
  const width = await page.evaluate("document.documentElement.scrollWidth");
  assert.ok(width <= page.viewportSize().width, `the page is ${width} pixels wide`);
}

const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
const browser = await chromium.launch({ executablePath, args });
try {
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, offline: true });
  const troubles = [];
  page.on("console", (message) => troubles.push(message.text()));
  page.on("pageerror", (error) => troubles.push(error.message));
  await page.goto(pathToFileURL(htmlFile).href);
  await page.locator("body[data-drawn]").waitFor();
  await checkShown(page);
  for (const plot of await page.locator('[data-type="trend"]').all()) {
    assert.ok(await plot.locator("polyline").count(), "a trend has no line");
  }
  await page.emulateMedia({ media: "print" });
  await page.setViewportSize({ width: A4_WITHIN_MARGINS, height: 1000 });
  await checkShown(page);
  const pdf = await page.pdf({ format: "A4", path: process.env.PDF });
  console.log(`${pdf.toString("latin1").match(/\/Type \/Page\b/g).length} pages`);
  assert.deepEqual(troubles, []);
} finally {
  await browser.close();
}
