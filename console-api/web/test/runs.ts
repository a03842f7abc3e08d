import assert from 'node:assert/strict';
import { readFile, writeFile } from 'node:fs/promises';
import type { Page } from 'playwright-core';
import type { Assemblies, Health } from '../src/api/shapes';
import { accessible, button, hasStatus, link, openAs, scenario, sees, state, tab } from './browser';
import { answer, call, claim, eventually, start, status, world } from './world';

/** Waits until a state is whole within the graph's frame, at a size that can be read. */
function isReadable(page: Page, path: string): Promise<void> {
  return eventually(async () => {
    const [box, frame] = [await state(page, path).boundingBox(), await page.getByRole('application').boundingBox()];
    assert(box && frame && box.height >= 30, `${path} is too small`);
    assert(box.x >= frame.x && box.x + box.width <= frame.x + frame.width, `${path} is off to a side`);
    assert(box.y >= frame.y && box.y + box.height <= frame.y + frame.height, `${path} is above or below`);
  });
}

scenario('a Machine of 200 states folds, follows its run, and is driven by keyboard', async (page) => {
  const run = await start('large');
  await openAs(page, 'viewer', `/console/runs/${run}`);
  await isReadable(page, 'region1.check1');
  assert.equal(await page.locator('.state').count(), 10 + 19);
  await answer(run, { type: 'skip' });
  await state(page, 'region1', '.folded').waitFor();
  await isReadable(page, 'region2.check1');

  await page.getByLabel('Find a state').selectOption('region9.check12');
  await isReadable(page, 'region9.check12');
  await button(page, 'Close').click();
  await button(page, 'Unfold all').click();
  await eventually(async () => assert.equal(await page.locator('.state').count(), 200));

  const height = async () => (await state(page, 'region2.check1').boundingBox())?.height ?? Number.NaN;
  await page.getByRole('application').press('0');
  await eventually(async () => assert((await height()) < 10));
  await page.getByRole('application').press('a');
  await isReadable(page, 'region2.check1');
});

scenario('a run is cancelled with cleanup and then by force, which lets the queue on', async (page) => {
  const holder = await start('access', { system: 'billing', seats: 1 });
  const queued = await start('access', { system: 'billing', seats: 1 });
  await openAs(page, 'instance', `/console/runs/${queued}`);
  await sees(page, 'Number 1 in the queue');
  await link(page, holder.slice(0, 8)).click();
  await hasStatus(page, 'active');

  await button(page, 'Cancel run').click();
  await accessible(page);
  await button(page, 'Cancel the run').click();
  await sees(page, 'Cleaning up after a cancel');
  await state(page, 'revoking', '.active').waitFor();
  await button(page, 'Cancel run').click();
  await page.getByLabel('Skip the cleanup').check();
  await button(page, 'Cancel the run').click();
  await hasStatus(page, 'cancelled');
  await page.goBack();
  await state(page, 'granted', '.active').waitFor();
});

scenario('a run is drawn on its own Machine, and is retried on a mended one', async (page) => {
  const run = await start('access', { system: 'payroll', seats: 0 });
  await answer(run, { type: 'divide' }).catch(() => {}); // Its status says how that went.
  assert.equal((await status(run)).status, 'error');

  const { hash } = await call<Health>('/healthz');
  const file = `${world.dir}/workflows/access.yaml`;
  await writeFile(
    file,
    (await readFile(file, 'utf8')).replace('100 / input.seats', '100').replace(/\bover\b/g, 'closed'),
  );
  await eventually(async () => assert.notEqual((await call<Health>('/healthz')).hash, hash));

  await openAs(page, 'instance', `/console/runs/${run}`);
  await sees(page, 'A defect stopped the run');
  await state(page, 'over').waitFor();
  await button(page, 'Retry').click();
  await page.getByLabel('Move it to the current Assembly').check();
  await button(page, 'Retry the run').click();
  await hasStatus(page, 'active');
  await state(page, 'closed').waitFor();
  await page.getByRole('button', { name: 'Started' }).click();
  await state(page, 'over').waitFor();
});

scenario('the list of runs keeps its filters in the URL', async (page) => {
  const [waiting, declined] = [await claim('Flowers'), await claim('Fireworks')];
  await answer(declined, { type: 'decline', reason: 'no' });
  const row = (run: string) => page.getByRole('row', { name: run.slice(0, 8) });

  await openAs(page, 'viewer', '/console/runs');
  await link(row(waiting), 'team=sales').click();
  await page.getByLabel('Status').selectOption('Failed');
  assert.equal(new URL(page.url()).search, '?label=team%3Dsales&status=failed');
  await page.reload();
  await row(declined).waitFor();
  assert.equal(await row(waiting).count(), 0);
  await accessible(page);

  await page.getByLabel('Effects').selectOption('An Effect in doubt');
  await sees(page, 'No runs match');
  await page.getByLabel('A run’s id').fill(waiting.slice(0, 8));
  await page.keyboard.press('Enter');
  await tab(page, 'Timeline').waitFor();
  assert(page.url().endsWith(waiting));
});

scenario('a long history opens at its newest steps', async (page) => {
  const run = await start('access', { system: 'wiki', seats: 1 });
  const divide = () => call(`/runs/${run}/gates/granted/events`, { type: 'divide' });
  for (let batch = 0; batch < 21; batch++) await Promise.all(Array.from({ length: 10 }, divide));
  await openAs(page, 'viewer', `/console/runs/${run}?step=2`);
  await sees(page, 'After step 2');
  await button(page, 'Show more of 11 earlier steps').click();
  await eventually(async () => assert.equal(await page.locator('.step').count(), 211));
});

scenario('a Pool, a Chart and the runs that they dispatch lead to one another', async (page) => {
  const run = await start('batch%2Fboth', { names: ['<i>north', 'south'] });
  await openAs(page, 'instance', `/console/runs/${run}`);
  await state(page, 'running.fanning.working.asking', '.active').waitFor();
  await tab(page, 'Pool').click();
  await sees(page, '<i>north, south');
  await accessible(page);
  await tab(page, 'Dispatched').click();
  await page.getByRole('tabpanel').getByRole('link').first().click();
  await link(page, run.slice(0, 8)).click();
  await link(page, 'batch/both').click();
  await tab(page, 'Schedules').click();
  await sees(page, 'Europe/Berlin');
});

scenario('a standing Pool is paused by a cancel, and resumed from its page', async (page) => {
  // Another scenario's publish may hand the Pool over meanwhile.
  await eventually(async () => {
    const { standing } = await call<Assemblies>('/assembly');
    await call(`/runs/${standing?.[0]?.run}/events`, { type: 'CANCEL' });
  });
  await openAs(page, 'instance', '/console/workflows/intake');
  await sees(page, 'This standing Pool is paused');
  await button(page, 'Resume').click();
  await accessible(page);
  await button(page, 'Resume the Pool').click();
  await sees(page, 'This standing Pool is live');
});

scenario('a Workspace shows its Sandbox and what a command printed, and a cancel keeps it', async (page) => {
  const run = await start('build');
  await openAs(page, 'instance', `/console/runs/${run}`);
  const reason = await eventually(async () => {
    const { gates, status: now, output } = await status(run);
    assert(gates?.length || now === 'failed');
    return now === 'failed' && JSON.stringify(output);
  });
  if (reason) {
    // A machine that cannot confine a Sandbox refuses it, and the page says why.
    assert.match(reason, /cannot confine|Linux/);
    return sees(page, 'The Sandbox could not be made');
  }
  await state(page, 'running.review', '.active').waitFor();
  await state(page, 'preparing', '.visited').waitFor();
  await sees(page, 'The Sandbox is ready');
  await page.getByRole('button', { name: 'exited 3' }).click();
  assert.equal(await page.locator('.step-detail pre').textContent(), '<b>2 passed</b>\n1 failed\n');

  await tab(page, 'Workspaces').click();
  await sees(page, `jr2 workspace shell ${(await status(run)).workspaces?.[0]?.name}`);
  await button(page, 'Cancel run').click();
  await page.getByLabel('Keep the Sandbox').check();
  await button(page, 'Cancel the run').click();
  await hasStatus(page, 'cancelled');
  await sees(page, 'Kept until');
  await accessible(page);
});
