// The page in headless Chromium, against a real daemon. SCREENSHOTS names a folder for a picture of every view.

import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { chromium } from 'playwright-core';
import { Home, until } from './home.mjs';
import { SCRIPT, fill } from './month.mjs';

const home = new Home();
const errors = [];
let browser, page, url;

const rows = () => page.locator('.row > span:first-child').allTextContents();
const see = (text, within = 'main') => page.locator(within).getByText(text).first().waitFor();
const active = () => home.memctl('list').map((memory) => memory.text);

before(async () => {
  await home.start();
  fill(home);
  url = JSON.parse(await once(home.spawn('memctl', 'ui', '--no-open', '--json').stdout, 'data')).url;
  const executablePath = process.env.CHROMIUM ?? execSync('command -v chromium || command -v google-chrome').toString().trim();
  browser = await chromium.launch({ executablePath, env: { HOME: home.path, PATH: process.env.PATH } });
  page = await browser.newPage({ viewport: { width: 1200, height: 760 } });
  page.on('pageerror', (error) => errors.push(error));
  await page.goto(url);
});

after(async () => {
  await browser?.close();
  await home.remove();
});

test('only its own page, with the token, gets an answer', async () => {
  const { origin, host } = new URL(url);
  const status = async (address, method, headers) => (await once(request(address, { method, headers, agent: false }).end(method === 'POST' ? '{}' : ''), 'response'))[0].resume().statusCode;
  assert.equal(await status(`${url}api/status`, 'POST', { origin }), 200);
  assert.equal(await status(`${origin}/`, 'GET'), 403);
  assert.equal(await status(`${origin}/${'0'.repeat(32)}/api/status`, 'POST', { origin }), 403);
  assert.equal(await status(url, 'GET', { host: host.replace('127.0.0.1', 'rebound.example') }), 403);
  assert.equal(await status(`${url}api/status`, 'POST', { origin: 'https://other.example' }), 403);
  assert.equal(await status(`${url}api/status`, 'POST'), 403);
});

test('every view shows its part, in light and dark', async () => {
  await page.getByText('The main database is Postgres').click();
  assert.equal(await page.locator('mark').textContent(), 'Remember: the main database is Postgres');
  assert.deepEqual(await page.locator('.steps a').allTextContents(), ['The main database is MySQL', 'The main database is Postgres']);
  const views = { [new URL(page.url()).hash]: 'Chain of decisions', '#review': 'one is pinned', '#dreams': 'Undo all', '#overview': 'Memory over time' };
  for (const [colorScheme, width] of [['light', 400], ['dark', 1200], ['light', 1200]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 760 });
    for (const [hash, text] of Object.entries(views)) {
      await page.goto(url + hash);
      await see(text);
      if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${hash.match(/\w+/)}-${colorScheme}-${width}.png`) });
    }
  }
});

test('filters and search narrow the list', async () => {
  await page.keyboard.press('1');
  const only = async (filter, label, expected) => {
    const before = await page.getByLabel(filter).inputValue();
    await page.getByLabel(filter).selectOption({ label });
    assert.deepEqual(await rows(), expected);
    await page.getByLabel(filter).selectOption(before);
  };
  await only('Project', 'blog', ['Posts are written in Markdown']);
  await only('Type', 'user', ['I am colour blind, so charts need labels']);
  await only('Tag', 'security', ['The session cookie lasts 75 days']);
  await only('Status', 'expired', ['The release freeze is on']);
  await only('Time', 'Over a year ago', []);
  await only('Weight', 'Low weight', home.memctl('list', '--all-projects').filter((memory) => memory.weight < 0.4).map((memory) => memory.text));
  await page.getByLabel('Search').fill('分页');
  await page.getByText('给订单列表加上分页').click();
  await see('每页 20 条', '.pane');
  await page.getByLabel('Search').clear();
});

test('a memory with a script appears live, as text, and is corrected by keyboard', async () => {
  const { id } = home.memctl('add', SCRIPT, '--tag', '<b>', '--reason', SCRIPT);
  await see(SCRIPT);
  await page.getByRole('link', { name: 'Memories' }).focus();
  await page.keyboard.type('/script');
  await page.keyboard.press('Enter');
  await see(SCRIPT, '.pane');
  await page.keyboard.press('p');
  await see('Unpin');
  await page.keyboard.press('e');
  await page.keyboard.press('Control+A');
  await page.keyboard.type('A script, edited');
    await page.getByRole('button', { name: 'Save' }).focus();
  await page.keyboard.press('j');
  await page.keyboard.press('Enter');
  await see('edited by hand');
  await page.keyboard.press('f');
  await see('Forgotten.', '#toast');
  await page.keyboard.press('u');
  await see('Undone.', '#toast');
  const { text, pinned, status } = home.memctl('show', id);
  assert.deepEqual([text, pinned, status, await page.evaluate('window.ran')], ['A script, edited', true, 'active', undefined]);
  await page.getByLabel('Search').clear();
});

test('a question is answered, and one change of a dream is undone', async () => {
  await page.getByRole('link', { name: /^Review/ }).click();
  await page.getByRole('button', { name: 'Let the later one replace' }).click();
  await see('Nothing needs you');
  await page.keyboard.press('3');
  await page.locator('.card', { hasText: 'MySQL' }).getByRole('button').click();
  await page.locator('.card.undone').waitFor();
  assert.deepEqual(['database is MySQL', '45 days', 'freeze'].map((words) => active().join().includes(words)), [true, false, false]);
});

test('it says when the daemon is down, and comes back with 10,000 memories in a short list', async () => {
  await page.keyboard.press('1');
  await home.stop();
  await see('memd is not running', 'header');
  await home.start();
  writeFileSync(join(home.path, 'notes.txt'), Array.from({ length: 10_000 }, (_, n) => `Service svc${n} listens on port ${n}`).join('\n'));
  home.memctl('import', join(home.path, 'notes.txt'));
  await see(/10,0\d\d memories/);
  assert.equal((await rows()).length, 100);
  if (process.env.SCREENSHOTS) {
    const began = performance.now();
    await page.reload();
    await see(/10,0\d\d memories/);
    const typing = "{ const box = document.querySelector('input'), t = performance.now(); box.value = 'port'; box.dispatchEvent(new Event('input')); document.body.offsetHeight; performance.now() - t }";
    console.log(`10,000 memories: ${Math.round(performance.now() - began)} ms to load, ${Math.round(await page.evaluate(typing))} ms for a keystroke`);
  }
  await page.getByLabel('Search').fill('svc9876');
  await until(async () => (await rows())[0] === 'Service svc9876 listens on port 9876');
  assert.deepEqual(errors, []);
});
