// The running Instance of e2e/testdata/console, which e2e/browser_test.go brings up.
import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Json, parse, stringify } from '../src/api/json';
import type { Gate, RunStatus, Started } from '../src/api/shapes';

export type Token = 'instance' | 'viewer' | 'approver' | 'starter';

assert(process.env.JR2_WORLD, 'Run these tests from e2e: go test -run TestTheConsoleInABrowser');
export const world = JSON.parse(process.env.JR2_WORLD) as {
  url: string;
  issuer: string;
  dir: string;
  tokens: Record<Token, string>;
};

/** The deadline of every wait. */
export const patience = 90_000;

/** Calls the API with the Instance token. With a body it is a POST. */
export async function call<T>(path: string, body?: Json, headers: Record<string, string> = {}): Promise<T> {
  const response = await fetch(world.url + path, {
    method: body === undefined ? 'GET' : 'POST',
    // A kept connection could close just as it is used again.
    headers: { Authorization: `Bearer ${world.tokens.instance}`, Connection: 'close', ...headers },
    body: body === undefined ? undefined : stringify(body),
  });
  const text = await response.text();
  assert(response.ok, `${path} answered ${response.status}: ${text}`);
  return parse(text) as T;
}

/** Tries until attempt stops throwing. */
export async function eventually<T>(attempt: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + patience; ; await sleep(100)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export async function start(workflow: string, input: Json = {}, headers?: Record<string, string>): Promise<string> {
  return (await call<Started>(`/workflows/${workflow}/runs`, input, headers)).runId;
}

export const claim = (purpose: string, team = 'sales') => start('expense', { purpose, team, amount: 12_000 });

export const status = (run: string) => call<RunStatus>(`/runs/${run}`);

export function openGate(run: string): Promise<Gate> {
  return eventually(async () => (await status(run)).gates?.[0] ?? assert.fail(`${run} has no open Gate`));
}

export async function answer(run: string, event: Json): Promise<void> {
  await call(`/runs/${run}/gates/${(await openGate(run)).gate}/events`, event);
}

/** Sends the Hook a review, as GitHub would. */
export function deliver(id: string, login: string): Promise<unknown> {
  const user = { login };
  const payload = {
    action: 'submitted',
    review: { state: 'approved', commit_id: id, author_association: 'MEMBER', user },
    pull_request: { number: 42 },
    repository: { full_name: 'example/storefront' },
    sender: user,
  };
  return call('/hooks/github', payload, {
    'Content-Type': 'application/json',
    'X-GitHub-Event': 'pull_request_review',
    'X-GitHub-Delivery': id,
    'X-Hub-Signature-256': `sha256=${createHmac('sha256', 'for-tests-only').update(stringify(payload)).digest('hex')}`,
  });
}
