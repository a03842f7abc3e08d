import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Locator, Page } from 'playwright-core';
import { accessible, button, card, hasStatus, link, logIn, openAs, scenario, sees, state, tab } from './browser';
import { answer, deliver, start, world } from './world';

// workflows/markup.yaml holds the same.
const markup = '<img src=x onerror=alert(1)></textarea><script>alert(1)</script> javascript:alert(1)';

/** Waits until the markup shows so many times as text, and checks that none became an element or a link. */
async function showsAsText(within: Locator, times = 1): Promise<void> {
  await within
    .getByText(markup)
    .filter({ visible: true })
    .nth(times - 1)
    .waitFor();
  const strays =
    'body img, body script, a:not([href^="/console/"], [href^="https://example.com/"], [href^="http://127.0.0.1:"])';
  assert.equal(await within.page().locator(strays).count(), 0);
}

const panel = (page: Page) => page.getByRole('tabpanel');

scenario('markup in any field of a run is text', async (page) => {
  await logIn(page, '<img src=x>', '/console/workflows');
  await sees(page, '<img src=x>@example.com');
  await showsAsText(page.getByRole('main'));
  await accessible(page);
  await link(page, 'Start markup').click();
  await showsAsText(panel(page), 2);
  await page.getByLabel('Text', { exact: true }).fill(markup);
  await button(page, 'Start a run').click();

  const gate = page.getByRole('article');
  await showsAsText(gate, 3);
  assert.equal(await link(gate, 'https://example.com/a?b=1').getAttribute('rel'), 'noopener noreferrer');
  await state(page, 'review').click();
  await showsAsText(page.getByRole('region', { name: 'The chosen state' }), 3);
  await tab(page, 'Data').click();
  await showsAsText(panel(page), 2);
  await tab(page, 'Effects').click();
  await panel(page).getByText('response 200').click();
  await showsAsText(panel(page));
  await accessible(page);

  await button(gate, 'Reject').click();
  await showsAsText(gate, 5);
  await page.getByLabel('Reason').fill(markup);
  await button(gate, 'Confirm reject').click();
  await hasStatus(page, 'failed');
  await showsAsText(page.locator('.notice'));
  await tab(page, 'Timeline').click();
  await page.getByRole('button', { name: 'Answered review' }).click();
  await showsAsText(panel(page));

  await link(page.getByRole('main'), 'Audit').click();
  await page.getByText('reject at review').click();
  await showsAsText(page.getByRole('main'), 3);
  await accessible(page);
  await page.goto('/console/runs?workflow=markup');
  await showsAsText(page.getByRole('table'), 2);
});

scenario('markup from a model, a steering person, a Caller and a Hook is text', async (page) => {
  const run = await start('reply', { question: markup }, { 'jr2-on-behalf-of': markup });
  await openAs(page, 'instance', '/console/gates?workflow=reply');
  await showsAsText(card(page, run.slice(0, 8)));
  await link(page, run.slice(0, 8)).click();
  await tab(page, 'Agents').click();
  const conversation = page.getByRole('list', { name: 'Conversation' });
  await showsAsText(conversation, 2);
  await sees(page, '1,234 tokens');

  await page.getByLabel('Steer writer').fill(markup);
  await page.keyboard.press('Enter');
  await sees(page, 'not heard yet');
  await accessible(page);
  await answer(run, { type: 'deny' });
  await showsAsText(conversation, 3);
  await sees(page, '2,468 tokens');

  await deliver('delivery-1', markup);
  await link(page, 'Hooks').click();
  await link(page, 'Log of github').click();
  await showsAsText(page.getByRole('main'));
  await sees(page, 'moved nothing');
  await sees(page, 'No handler hears');
  await accessible(page);
});

scenario('the Console cannot be framed', async (page) => {
  const server = createServer((_, response) => {
    response.setHeader('Content-Type', 'text/html');
    response.end(`<iframe src="${world.url}/console/"></iframe>`);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    const refusal = page.waitForEvent('requestfailed', (request) => request.url() === `${world.url}/console/`);
    await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    assert.equal((await refusal).failure()?.errorText, 'net::ERR_BLOCKED_BY_RESPONSE');
  } finally {
    server.close().closeAllConnections();
  }
});
