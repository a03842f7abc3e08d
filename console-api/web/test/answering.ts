import assert from 'node:assert/strict';
import type { Locator, Page } from 'playwright-core';
import { type Json, stringify } from '../src/api/json';
import type { RunList } from '../src/api/shapes';
import { accessible, button, card, link, openAs, scenario, sees } from './browser';
import { answer, call, claim, eventually, openGate, status, world } from './world';

async function tabTo(page: Page, target: Locator): Promise<void> {
  for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
    assert(presses < 200, 'the Tab key never gets there');
    await page.keyboard.press('Tab');
  }
}

scenario('the inbox is live, and can be answered by keyboard alone', async (page) => {
  await openAs(page, 'approver', '/');
  await page.getByRole('status', { name: 'Loading' }).waitFor({ state: 'detached' });
  const run = await claim('Team lunch');
  const lunch = card(page, 'Team lunch');
  for (const text of ['Check the receipts', 'instance', /^in (1 d 23 h|2 d)$/]) await sees(lunch, text);
  await accessible(page);

  await tabTo(page, button(lunch, 'Query'));
  await page.keyboard.press('Enter');
  await lunch.getByLabel('Question').waitFor();
  await page.keyboard.type('For how many?');
  await page.keyboard.press('Enter');
  await eventually(async () => assert.deepEqual((await status(run)).context, { round: 2, note: 'For how many?' }));

  await answer(run, { type: 'approve' });
  await lunch.waitFor({ state: 'detached' });
});

scenario('a stale page cannot approve a newer opening', async (page) => {
  const run = await claim('A second monitor');
  const { opening } = await openGate(run);
  // The page hears nothing new, as on a phone that has slept.
  const reads = `${world.url}/gates/${opening}`;
  const known = stringify(await call<Json>(`/gates/${opening}`));
  await page.route(reads, (route) => route.fulfill({ contentType: 'application/json', body: known }));
  await openAs(page, 'approver', `/console/gates/${opening}`);
  await button(page, 'Approve').click();

  await answer(run, { type: 'query', question: 'Which size?' });
  await button(page, 'Confirm approve').click();
  await sees(page.getByRole('alert'), 'opening');
  assert.equal((await status(run)).value, 'review');

  await page.unroute(reads);
  await page.reload();
  await link(page, 'See the new request').click();
  await button(page, 'Approve').waitFor();
  assert(page.url().endsWith((await openGate(run)).opening));
});

scenario('offline, the page says so and keeps what it has, and then catches up', async (page) => {
  await claim('Printer paper');
  await openAs(page, 'approver', '/');
  await sees(page, 'Printer paper');
  await page.context().setOffline(true);
  await sees(page, 'You are offline');
  await claim('Printer ink');
  await sees(page, 'Printer paper');
  await page.context().setOffline(false);
  await sees(page, 'Printer ink');
  await page.getByText('This page may be out of date').waitFor({ state: 'detached' });
});

scenario('a start whose answer was lost is sent again, and starts one run', async (page) => {
  await openAs(page, 'instance', '/console/workflows/expense');
  await button(page, 'Edit as JSON').click();
  await page.getByLabel('Input').fill('{"purpose": "Stamps", "team": "support", "amount": "5"}');
  await button(page, 'Start a run').click();
  await sees(page.getByRole('alert'), 'amount');

  await page.getByLabel('Input').fill('{"purpose": "Stamps", "team": "support", "amount": 5}');
  let lost = false;
  await page.route('**/workflows/expense/runs', async (route) => {
    if (lost || route.request().method() !== 'POST') return route.continue();
    lost = true;
    await route.fetch();
    await route.abort();
  });
  await button(page, 'Start a run').click();
  await sees(page, 'It is safe to try again');
  await button(page, 'Start a run').click();
  await sees(page.getByRole('article'), 'Stamps');
  assert.equal((await call<RunList>('/runs?label=team=support')).runs.length, 1);
});
