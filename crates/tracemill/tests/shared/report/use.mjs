// Works a report as a user would, and prints what it showed at each step.
import { execFileSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';

const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
const browser = await chromium.launch({ executablePath, args: ['--host-resolver-rules=MAP * ~NOTFOUND'] });
const page = await browser.newPage({ viewport: { width: 1280, height: 1000 } });
const address = pathToFileURL(process.argv[2]).href;
const seen = { requests: [], errors: [] };
page.on('request', (request) => request.url() !== address && seen.requests.push(request.url()));
page.on('pageerror', (error) => seen.errors.push(error.message));
page.on('console', (message) => seen.errors.push(message.text()));
await page.goto(address);

seen.foreignElements = await page.locator('b, img').count();
seen.summary = await page.innerText('#summary');
seen.processes = await page.locator('.label span:first-child').allTextContents();
await page.click('#comparison th:has-text("Change") button');
seen.changes = await page.$$eval('#comparison tbody tr', (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

const names = () => page.locator('#hot td:last-child').allTextContents();
seen.bySelf = await names();
for (const step of ['byTotal', 'byTotalRising']) {
  await page.locator('#hot').getByRole('button', { name: /^Total( [▾▴])?$/ }).click();
  seen[step] = await names();
}

const boxes = () =>
  page.$$eval('.flame button', (all) => all.map((box) => [box.textContent, Math.round((100 * box.offsetWidth) / box.parentElement.offsetWidth)]));
seen.boxes = await boxes();
await page.click('.flame button:text-is("frame")');
seen.zoomed = await boxes();
await page.click('#reset');
seen.reset = await boxes();
await page.fill('#search', 'LAY');
seen.highlighted = await page.locator('.flame .match').allTextContents();

const command = () => page.innerText('#command');
const second = page.locator('.tracks svg').nth(1);
await second.scrollIntoViewIfNeeded();
const { x, y, width } = await second.boundingBox();
await page.mouse.move(x + 0.975 * width, y + 10);
await page.mouse.down();
await page.mouse.move(x + 0.5 * width, y + 10, { steps: 4 });
await page.mouse.up();
await page.mouse.move(x, y);
seen.dragged = await command();
await page.check('#narrows');
seen.narrowed = await command();
await page.fill('#from', '0.01');
await page.fill('#to', '0.0255');
seen.typed = await command();
await page.locator('#slices a').first().click();
seen.longest = await command();

await browser.close();
console.log(JSON.stringify(seen));
