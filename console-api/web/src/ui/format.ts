import type { Record as Caller } from '../api/shapes';

const units = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1_000],
] as const;

/** Words a length of time in its largest units, such as "2 h 5 min". */
export function duration(milliseconds: number, parts: 1 | 2 = 2): string {
  const first = units.findIndex(([, size]) => milliseconds >= size);
  if (first < 0) return `${Math.max(0, Math.round(milliseconds))} ms`;
  let rest = milliseconds;
  return units
    .slice(first, first + parts)
    .flatMap(([name, size]) => {
      const count = Math.floor(rest / size);
      rest %= size;
      return count ? `${count} ${name}` : [];
    })
    .join(' ');
}

export function between(from: string, to: string): string {
  return duration(Date.parse(to) - Date.parse(from));
}

const full = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });
const brief = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});

export const fullTime = (at: string) => full.format(new Date(at));
export const briefTime = (at: string) => brief.format(new Date(at));

export const capitalize = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** Turns a name such as approvedBy or pull_request into words. One that is no plain name stays as it is. */
export function humanize(name: string): string {
  if (!/^[a-z][a-zA-Z0-9_]*$/.test(name)) return name;
  return capitalize(name.replaceAll('_', ' ').replace(/(?<=[a-z0-9])[A-Z](?![A-Z])/g, (c) => ` ${c.toLowerCase()}`));
}

export const count = (n: number, noun: string) => `${n.toLocaleString()} ${noun}${n === 1 ? '' : 's'}`;

/** Enough of a run's id or an Assembly's hash to tell it from others. */
export const shortId = (id: string) => id.slice(0, 8);

export const nameOf = (caller: Partial<Caller>) => caller.shown ?? caller.name ?? '';

export function messageOf(error: unknown): string {
  return capitalize(error instanceof Error ? error.message : String(error));
}

/** Spells out the controls that would make text read in another order than it is stored in. */
export function visible(text: string): string {
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (c) => `\\u${c.charCodeAt(0).toString(16)}`);
}
