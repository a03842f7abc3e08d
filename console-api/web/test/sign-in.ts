import assert from 'node:assert/strict';
import type { History, SignInLink } from '../src/api/shapes';
import { accessible, button, card, hasStatus, link, logIn, openAs, phone, scenario, sees, state, tab } from './browser';
import { answer, call, claim, eventually, openGate, status, world } from './world';

scenario('a person logs in, starts a run from its form, approves it and watches it end', async (page) => {
  await logIn(page, 'manager-1', '/');
  await page.getByRole('heading', { name: 'Inbox' }).waitFor();
  await link(page, 'Workflows').click();
  await link(page, 'Start expense').click();
  await page.getByLabel('Purpose').fill('Train to the summit');
  await page.getByLabel('Team').selectOption('platform');
  await page.getByLabel('Amount in cents').fill('9007199254740993');
  await page.getByLabel('Urgent').check();
  await button(page, 'Add to Receipts').click();
  await page.getByRole('textbox', { name: 'Receipts 1' }).fill('https://example.com/receipt');
  await button(page, 'Add Payee').click();
  await page.getByLabel('Name').fill('traveller-1');
  await accessible(page);
  await button(page, 'Start a run').click();

  await state(page, 'review', '.active').waitFor();
  await sees(page.getByRole('article'), '9007199254740993');
  await button(page, 'Approve').click();
  await accessible(page);
  await button(page, 'Confirm approve').click();
  await state(page, 'paid', '.active').waitFor();
  await hasStatus(page, 'done');
  await state(page, 'paying', '.visited').waitFor();
  await eventually(async () => assert.equal(await page.locator('.arrow.taken').count(), 2));

  const { steps } = await call<History>(`/runs/${page.url().split('/').pop()}/history`);
  assert.equal(steps[1]?.sender?.shown, 'manager-1@example.com');
  assert.deepEqual(steps[0]?.event, {
    type: 'start',
    input: {
      purpose: 'Train to the summit',
      team: 'platform',
      amount: 9007199254740993n,
      urgent: true,
      currency: 'EUR',
      receipts: ['https://example.com/receipt'],
      payee: { name: 'traveller-1' },
    },
  });

  await page.getByRole('button', { name: 'Answered review with approve' }).click();
  await state(page, 'paying', '.active').waitFor();
  assert.equal(await state(page, 'paid', '.visited').count(), 0);
  await tab(page, 'Effects').click();
  await page.getByText('response 200').click();
  await sees(page, '{"amount":9007199254740993}');
});

scenario(
  'a Gate’s link survives the login redirect on a phone',
  async (page) => {
    const run = await claim('Taxi from the airport');
    const path = `/console/gates/${(await openGate(run)).opening}`;
    await logIn(page, 'manager-1', path);
    await sees(page, 'Taxi from the airport');
    assert.equal(page.url(), world.url + path);
    await button(page, 'Decline').tap();
    await page.getByLabel('Reason').fill('Take the bus');
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), phone.viewport.width);
    await accessible(page);
    await button(page, 'Confirm decline').tap();
    await sees(page, 'Answered: Decline');
    assert.equal((await status(run)).status, 'failed');
  },
  phone,
);

scenario('a Caller is offered only what its scopes allow', async (page) => {
  const run = await claim('Hotel for two nights');
  const sections = () => page.getByRole('navigation', { name: 'Sections' }).getByRole('link').allInnerTexts();

  await openAs(page, 'viewer', `/console/gates/${(await openGate(run)).opening}`);
  await sees(page, 'answering it needs the answer scope');
  assert.equal(await button(page, 'Approve').count(), 0);
  assert.deepEqual(await sections(), ['Workflows', 'Runs', 'Audit']);
  await link(page, run.slice(0, 8)).click();
  await state(page, 'review', '.active').waitFor();
  assert.equal(await page.getByRole('button', { name: /Approve|Cancel/ }).count(), 0);
  await link(page, 'expense').click();
  await tab(page, 'Live').waitFor();
  assert.equal(await tab(page, 'Start').count(), 0);
  await button(page, 'Sign out').click();

  await openAs(page, 'approver', `/console/runs/${run}`);
  await button(card(page, 'Hotel for two nights'), 'Approve').waitFor();
  await sees(page, 'Only the states are shown');
  await button(page, 'Sign out').click();

  await openAs(page, 'starter', `/console/workflows/expense?run=${run}`);
  await state(page, 'review', '.active').waitFor();
  assert.deepEqual(await sections(), ['Workflows']);
  await button(page, 'Sign out').click();

  await logIn(page, 'visitor-1', '/');
  await sees(page, 'You are signed in, but have no scope');
});

scenario('a sign-in link works once, and a wrong token not at all', async (page) => {
  const { fragment } = await call<SignInLink>('/console/links', {});
  await page.goto(`/console/runs${fragment}`);
  await page.getByRole('heading', { name: 'Runs' }).waitFor();
  assert.equal(page.url(), `${world.url}/console/runs`);
  await button(page, 'Sign out').click();

  await page.goto(`/console/runs${fragment}`);
  await sees(page, 'This link has been used or has expired');
  await page.getByLabel('Token').fill('jr2c_wrong');
  await page.keyboard.press('Enter');
  await sees(page, 'The Instance does not accept that token');
  await accessible(page);
});

scenario('new tabs share the sign-in, and seven with feeds all keep up', async (page) => {
  const run = await claim('Conference ticket');
  await openAs(page, 'instance', `/console/runs/${run}`);
  const tabs = [page];
  while (tabs.length < 7) {
    const next = await page.context().newPage();
    await next.goto(`/console/gates/${(await openGate(run)).opening}`);
    await button(next, 'Approve').waitFor();
    tabs.push(next);
  }
  await answer(run, { type: 'approve' });
  await hasStatus(page, 'done');
  for (const each of tabs.slice(1)) await sees(each, 'Answered: Approve');
  await button(page, 'Sign out').click();
  for (const each of tabs) await sees(each, 'Sign in to jr2');
});
