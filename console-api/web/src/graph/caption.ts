import type { TransitionDoc } from '../api/shapes';
import { count } from '../ui/format';
import type { IconName } from '../ui/icon';
import type { Arrow } from './outline';
import type { State } from './tree';

/** The words in a state's box. */
export interface Caption {
  title: string;
  detail?: string;
  icon?: IconName;
}

const slotIcons: Record<string, IconName> = {
  gate: 'person',
  agent: 'agent',
  machine: 'workflow',
  fail: 'cross',
  command: 'terminal',
  worktree: 'branch',
  push: 'branch',
};
const slotNames: Record<string, string> = { gate: 'Gate', agent: 'Agent', machine: 'Machine', fail: 'Failure' };

const clip = (text: string, most: number) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const size = (state: State): number => state.inside.reduce((sum, inner) => sum + 1 + size(inner), 0);

export function slotsOf({ doc, workspace }: State): string[] {
  if (workspace) return [['Workspace', workspace.repos.map(({ name }) => name).join(', ')].filter(Boolean).join(' · ')];
  return doc.invoke.map(({ kind, src }) => (slotNames[kind] ?? kind) + (src === kind ? '' : ` · ${src}`));
}

export function captionOf(state: State, folded: boolean): Caption {
  const { key, type, invoke } = state.doc;
  const title = clip(key, 32);
  const [first] = invoke;
  const icon = state.workspace ? 'box' : first && (slotIcons[first.kind] ?? 'effect');
  if (folded) return { title, icon, detail: count(size(state), 'state') };
  if (first) return { title, icon, detail: clip(slotsOf(state).join(', '), 32) };
  if (type === 'final') return { title, icon: 'check' };
  if (type === 'history') return { title, icon: 'retry', detail: 'history' };
  return { title, detail: type === 'parallel' ? type : undefined };
}

export const eventOf = ({ label }: TransitionDoc) => clip(label, 28);

/** The lines on an arrow: its events, and then the guard of a lone transition. */
export function labelOf({ transitions }: Arrow): { events: string[]; guard?: string } {
  const events = [...new Set(transitions.map(({ doc }) => eventOf(doc)))];
  if (events.length > 3) events.splice(2, Infinity, `and ${events.length - 2} more`);
  const guard = transitions.length === 1 ? transitions[0]?.doc.guard : undefined;
  // Most guards begin alike, and the part that tells them apart must fit.
  return {
    events,
    guard: guard && `if ${clip(guard.replace(/\b(event|context)\.(output\.)?/g, '').replace(/\s+/g, ' '), 22)}`,
  };
}
