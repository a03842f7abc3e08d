import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after, test } from 'node:test';
import axe from 'axe-core';
import { type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { patience, type Token, world } from './world';

function findChromium(): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const programs = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    folders.map((f) => join(f, name)),
  );
  return process.env.CHROMIUM ?? programs.find(existsSync) ?? assert.fail('There is no Chromium: run `make tools`');
}

const browser = await chromium.launch({
  executablePath: findChromium(),
  timeout: patience,
  args: [
    '--disable-gpu',
    '--disable-quic',
    // The issuer's own pages name a web font. Nothing but loopback resolves.
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  ],
});
after(() => browser.close());

export const phone = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };

/**
 * Runs a test in a fresh browser profile. It also fails if a page of the Console throws, opens a
 * dialog, breaks its Content-Security-Policy, or asks anyone but the Instance and the issuer.
 */
export function scenario(name: string, body: (page: Page) => Promise<void>, options: BrowserContextOptions = {}) {
  void test(name, async () => {
    const context = await browser.newContext({
      baseURL: world.url,
      viewport: { width: 1440, height: 900 },
      ...options,
    });
    context.setDefaultTimeout(patience);
    const faults: string[] = [];
    context.on('weberror', (error) => faults.push(String(error.error().stack)));
    context.on('dialog', (dialog) => {
      faults.push(`a dialog said ${dialog.message()}`);
      void dialog.dismiss();
    });
    await context.exposeFunction('reportFault', (fault: string) => faults.push(fault));
    await context.addInitScript(
      `addEventListener('securitypolicyviolation', (e) => reportFault(e.violatedDirective + ' refused ' + e.blockedURI))`,
    );
    context.on('request', (request) => {
      const known = [world.url, world.issuer].includes(new URL(request.url()).origin);
      if (!known && request.frame().url().startsWith(`${world.url}/`)) faults.push(`a request to ${request.url()}`);
    });

    const page = await context.newPage();
    try {
      await body(page);
    } catch (error) {
      console.error(`${page.url()} showed:\n${await page.locator('body').ariaSnapshot()}\n${faults.join('\n')}`);
      throw error;
    } finally {
      await context.close();
    }
    assert.deepEqual(faults, []);
  });
}

export const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });
export const link = (within: Page | Locator, name: string) => within.getByRole('link', { name, exact: true });
export const tab = (page: Page, name: string) => page.getByRole('tab', { name });
export const card = (page: Page, text: string) => page.getByRole('article').filter({ hasText: text });
export const state = (page: Page, path: string, mark = '') => page.locator(`.state${mark}[data-path="${path}"]`);

export function sees(within: Page | Locator, text: string | RegExp): Promise<void> {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

export const hasStatus = (page: Page, status: string) => sees(page.locator('.page-title'), status);

/** Opens a page, and pastes a token at the sign-in that stands in its place. */
export async function openAs(page: Page, token: Token, path: string): Promise<void> {
  await page.goto(path);
  await page.getByLabel('Token').fill(world.tokens[token]);
  await button(page, 'Sign in with the token').click();
  await button(page, 'Sign out').waitFor();
}

/** Opens a page, and signs in at the issuer. */
export async function logIn(page: Page, account: string, path: string): Promise<void> {
  await page.goto(path);
  await page.getByRole('button', { name: 'Continue with' }).click();
  await page.locator('[name=login]').fill(account);
  await page.locator('[name=password]').fill('any');
  await button(page, 'Sign-in').click();
  await button(page, 'Continue').click();
  await button(page, 'Sign out').waitFor();
}

/** Fails on a serious or critical finding of axe-core, in light or in dark. */
export async function accessible(page: Page): Promise<void> {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    const only = colorScheme === 'dark' ? { runOnly: ['color-contrast', 'link-in-text-block'] } : {};
    const options = JSON.stringify({ ...only, resultTypes: ['violations'], preload: false });
    const violations = await page.evaluate<axe.Result[]>(`axe.run(${options}).then((all) => all.violations)`);
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    const found = serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
    assert.deepEqual(found, [], `in ${colorScheme}, at ${page.url()}:\n${found.join('\n')}`);
  }
}
