// node browser.js CHROMIUM HTML-FILE CSV-FILE CULPRIT-TEXT
// Opens a report as a reader would and checks it against the CSV of the same run.
// With SCREENSHOT=FILE.png in the environment, it also keeps a picture and a print of the page.
import assert from "node:assert/strict";
import { createReadStream, statSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, htmlFile, csvFile, culprit] = process.argv.slice(2);

function csvCells(line) {
  const cells = [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,]*)),/g)];
  return cells.map(([, quoted, plain]) => plain ?? quoted.replaceAll('""', '"'));
}

async function rowsOfRanks(ranks) {
  const rows = [];
  let headings;
  for await (const line of createInterface({ input: createReadStream(csvFile) })) {
    headings ??= csvCells(line);
    if (!ranks.has(line.split(",", 3)[2])) continue;
    rows.push(Object.fromEntries(csvCells(line).map((cell, i) => [headings[i], cell])));
  }
  return rows;
}

// `down` and `across` run from 0 to 1 over the map, which MAP in maps.js places on the canvas.
async function pointAt(page, canvas, down, across) {
  const { width } = await canvas.boundingBox();
  const position = { x: ((160 + 512 * across) * width) / 680, y: ((84 + 512 * down) * width) / 680 };
  await canvas.hover({ position });
  const text = await page.locator("#tip").innerText();
  return { position, text, ranks: [...text.matchAll(/^\w+ rank (\d+) /gm)].map((match) => match[1]) };
}

async function hoverOverMaps(page) {
  const tips = [];
  for (const picture of await page.locator('[data-type="maps"]').all()) {
    const canvas = picture.locator("canvas").first();
    const test = /heat map of (\S+):/.exec(await canvas.textContent())[1];
    for (const [down, across] of [[0.02, 0.97], [0.97, 0.02], [0.3, 0.6]]) {
      tips.push({ test, ...(await pointAt(page, canvas, down, across)) });
    }
  }
  return tips.filter((tip) => !tip.text.endsWith("not tried"));
}

function agrees(tip, row) {
  const [a, b] = tip.ranks;
  const [from, to] = row.test === "read_bw" ? [b, a] : [a, b];
  const mirrored = tip.text.startsWith("between") && row.src_rank === b && row.dst_rank === a;
  if (row.test !== tip.test || !(mirrored || (row.src_rank === from && row.dst_rank === to))) {
    return false;
  }
  const shown = /^(?:median|bandwidth) ([\d.]+) /m.exec(tip.text);
  if (!shown) return tip.text.split("\n").includes(row.status);
  return Math.abs(shown[1] / (row.median_us || row.gbit_s) - 1) < 0.001;
}

async function checkHover(page) {
  const tips = await hoverOverMaps(page);
  assert.ok(tips.some((tip) => / (us|Gb\/s)$/m.test(tip.text)), "no cell shows a figure");
  const rows = await rowsOfRanks(new Set(tips.flatMap((tip) => tip.ranks)));
  for (const tip of tips) {
    assert.ok(rows.some((row) => agrees(tip, row)), `not in the CSV: ${tip.text}`);
  }
  const hosts = await page.locator("td").allTextContents();
  for (const host of new Set(rows.map((row) => row.src_host.replace(/^'/, "")))) {
    assert.ok(hosts.includes(host), `the inventory lacks ${host}`);
  }
}

async function checkZoom(page) {
  const picture = page.locator('[data-type="maps"]').first();
  const canvas = picture.locator("canvas").first();
  if (!(await picture.locator("button").count())) return; // four ranks need none
  const whole = await pointAt(page, canvas, 0.02, 0.97);
  await picture.getByText("Zoom in").click();
  assert.notEqual((await pointAt(page, canvas, 0.02, 0.97)).text, whole.text);
  await picture.getByText("Whole").click();
  assert.equal((await pointAt(page, canvas, 0.02, 0.97)).text, whole.text);
}

const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
const browser = await chromium.launch({ executablePath, args });
try {
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, offline: true });
  const url = pathToFileURL(htmlFile).href;
  const troubles = [];
  page.setDefaultTimeout(180000);
  page.on("console", (message) => troubles.push(message.text()));
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("dialog", (dialog) => troubles.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => request.url() === url || troubles.push(request.url()));
  await page.goto(url);
  const ms = await page.evaluate(
    "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))",
  );
  const bytes = statSync(htmlFile).size;
  console.log(`${(bytes / 1e6).toFixed(2)} MB, drawn in ${(ms / 1e3).toFixed(2)} s`);
  assert.deepEqual(troubles, []);
  assert.equal(await page.locator("body[data-drawn]").count(), 1, "the script did not finish");
  assert.ok(bytes < 20e6, "the page is over 20 MB");
  if (process.env.SCREENSHOT) {
    const clip = { x: 0, y: 0, width: 1200, height: 2800 };
    await page.screenshot({ path: process.env.SCREENSHOT, fullPage: true, clip });
    await page.pdf({ path: process.env.SCREENSHOT.replace(/(\.png)?$/, ".pdf") });
  }
  const findings = await page.locator(".finding.fail").allTextContents();
  assert.ok(findings.some((text) => text.includes(culprit)), `no failure names ${culprit}`);
  assert.equal(await page.locator("img, main script:not([type='application/json'])").count(), 0);
  await checkHover(page);
  await checkZoom(page);
  assert.deepEqual(troubles, []);
} finally {
  await browser.close();
}
