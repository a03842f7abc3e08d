import assert from 'node:assert/strict';
import { test } from 'node:test';
import { type Json, parse, stringify } from '../src/api/json';
import type { MachineDoc, StateDoc } from '../src/api/shapes';
import { draftOf, problemOf, readDraft } from '../src/form/draft';
import { Schema } from '../src/form/schema';
import { outlineOf } from '../src/graph/outline';
import { activeIn, stateNames, treeOf } from '../src/graph/tree';
import { gistOf, printedBy, verdictOf } from '../src/run/result';
import { duration, humanize, visible } from '../src/ui/format';

void test('JSON comes back as it was', () => {
  const text = '{"__proto__":{"a":1},"big":-9223372036854775807,"float":1e+300,"list":[0.5,"9007199254740993"]}';
  assert.equal(stringify(parse(text)), text);
});

void test('a value survives its form', () => {
  const schema = new Schema({
    $defs: { node: { properties: { id: { type: 'integer' }, next: { $ref: '#/$defs/node' } } } },
    properties: {
      head: { $ref: '#/$defs/node' },
      size: { enum: [1, '1', null] },
      constructor: { type: 'boolean' },
      grid: { type: 'array', items: { type: 'array', items: { type: 'number' } } },
      either: { type: ['string', 'number'] },
    },
  });
  const values: Json[] = [
    {},
    { head: { id: 9007199254740993n, next: { next: {} } }, size: '1' },
    { size: null, constructor: false, grid: [[], [0.5]], either: '7' },
  ];
  for (const value of values) assert.deepEqual(readDraft(schema, true, draftOf(schema, true, value)), value);
});

void test('a default that the person empties is sent empty', () => {
  const schema = new Schema({ properties: { a: { type: 'string', default: 'x' }, b: { type: 'string' } } });
  assert.deepEqual(readDraft(schema, true, draftOf(schema, true)), { a: 'x' });
  assert.deepEqual(readDraft(schema, true, new Map(Object.entries({ a: '', b: '' }))), { a: '' });
});

void test('a typed number is checked', () => {
  const schema = new Schema({ type: 'integer', minimum: 1, maximum: 9007199254740992n });
  const problems = [' 7 ', '1,5', '0', '9007199254740993'].map((text) => problemOf(schema, text));
  assert.deepEqual(problems, ['', 'Enter a whole number.', 'Enter 1 or more.', 'Enter 9007199254740992 or less.']);
});

const stateDoc = (key: string, more: Partial<StateDoc> = {}): StateDoc => ({
  ...{ id: key, key, type: 'atomic', invoke: [], tags: [], states: [], children: [] },
  ...more,
});

function machineDoc(states: StateDoc[], ...arrows: [string, string][]): MachineDoc {
  const transitions = arrows.map(([source, to]) => ({
    id: source,
    source,
    targets: [to],
    event: '',
    label: '',
    kind: '',
  }));
  return { workflow: '', id: 'm', root: stateDoc('m', { states }), transitions, events: [], seats: [], warnings: [] };
}

void test('a child Machine is drawn inside its state, though their ids are alike', () => {
  const child = machineDoc([stateDoc('a'), stateDoc('b')], ['a', 'b']);
  const tree = treeOf(
    machineDoc([stateDoc('a', { children: [{ id: 'c', src: '', machine: child }] }), stateDoc('b')], ['a', 'b']),
  );
  const position = { value: 'a', children: [{ id: 'c', src: '', status: '', value: 'b', children: [] }] };
  const active = activeIn(tree, position);
  assert.deepEqual(
    tree.states.filter(({ id }) => active.has(id)).map(({ path }) => path),
    ['a', 'a.b'],
  );
  assert.deepEqual(stateNames(position), ['a', 'c › b']);

  const arrows = (folded: Set<string>) => outlineOf(tree, folded).arrows.map(({ transitions }) => transitions[0]?.id);
  assert.deepEqual(arrows(new Set()), ['a', 'c/a']);
  assert.deepEqual(arrows(active), ['a']);
});

void test('a command, a cut and a push read as words', () => {
  const exited = { outcome: 'exited', code: 2, tail: 'the end' };
  assert.deepEqual(verdictOf('exited', exited), { words: 'exited 2', tone: 'bad' });
  assert.deepEqual(verdictOf('exited', { code: 0 }), { words: 'exited 0', tone: 'good' });
  assert.deepEqual(verdictOf('response', { status: 404 }), { words: 'response 404', tone: 'bad' });
  assert.equal(printedBy({ output: exited }), 'the end');
  assert.equal(printedBy({ output: exited, log: '1%\r\x1b[1mall\x1b[0m\r\nthe end' }), '1%\nall\nthe end');
  assert.equal(printedBy({ output: { outcome: 'done', tail: 'of a dog' } }), undefined);

  const sha = '0123456789abcdef';
  const outputs: Json[] = [
    { outcome: 'ready', path: '/work/app/task', branch: null, head: sha },
    { outcome: 'pushed', published: sha, newCommits: 1, squashed: 'signed' },
    { outcome: 'rejected', reason: 'the remote has moved' },
  ];
  assert.deepEqual(outputs.map(gistOf), [
    '/work/app/task is detached, at 01234567.',
    'Published 01234567, with 1 new commit, squashed.',
    'Nothing was published: the remote has moved',
  ]);
});

void test('words', () => {
  assert.deepEqual(
    [0, 61_000, 86_460_000].map((each) => duration(each)),
    ['0 ms', '1 min 1 s', '1 d'],
  );
  assert.deepEqual(['approvedBy', 'pull_request', 'a.b'].map(humanize), ['Approved by', 'Pull request', 'a.b']);
  assert.equal(visible('pay \u202e001'), 'pay \\u202e001');
});
