// How an Effect's output reads. A step does not say which kind of Effect it settled, so the outcome decides.
import { asText, field, isObject, type Json } from '../api/json';
import { count, shortId, visible } from '../ui/format';
import type { Tone } from '../ui/notice';

const textOf = (output: Json | undefined, key: string) => asText(field(output, key) ?? '');

const failures = ['unreachable', 'refused', 'timeout', 'killed', 'rejected', 'diverged'];

/** Gives the few words of a settled Effect's pill. */
export function verdictOf(outcome: string, output?: Json): { words: string; tone: Tone } {
  const [status, code] = [textOf(output, 'status'), outcome === 'exited' ? textOf(output, 'code') : ''];
  const words = [outcome, status || code || textOf(output, 'signal')].join(' ').trim();
  if (failures.includes(outcome) || Number(status) >= 400 || Number(code)) return { words, tone: 'bad' };
  return { words, tone: status || code || outcome === 'ready' || outcome === 'pushed' ? 'good' : 'neutral' };
}

/** Says in a sentence what a cut or a push did. */
export function gistOf(output?: Json): string {
  const text = (key: string) => textOf(output, key);
  switch (text('outcome')) {
    case 'ready': {
      const stale = field(output, 'stale') ? ' The fetch failed, so that may be out of date.' : '';
      const place = text('branch') ? `on ${text('branch')}` : 'detached';
      return `${text('path')} is ${place}, at ${shortId(text('head'))}.${stale}`;
    }
    case 'pushed': {
      const commit = shortId(text('published'));
      if (field(output, 'unchanged')) return `The remote already had ${commit}.`;
      const how = field(output, 'squashed') ? ', squashed' : '';
      return `Published ${commit}, with ${count(Number(text('newCommits')), 'new commit')}${how}.`;
    }
    case 'rejected':
    case 'diverged':
      return `Nothing was published: ${text('reason')}`;
  }
  return '';
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes.
const terminalCodes = /\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]/g;

/** Gives what a command printed, as plain text, or undefined for the event of any other Effect. */
export function printedBy(event?: Json): string | undefined {
  const tail = field(field(event, 'output'), 'tail');
  if (
    typeof tail !== 'string' ||
    !['exited', 'timeout', 'killed'].includes(textOf(field(event, 'output'), 'outcome'))
  ) {
    return undefined;
  }
  return visible((textOf(event, 'log') || tail).replace(/\r(?!\n)/g, '\n').replace(terminalCodes, ''));
}

export function without(value: Json | undefined, ...keys: string[]): Json | undefined {
  return isObject(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => !keys.includes(key))) : value;
}
