import type { ComponentChildren } from 'preact';
import { isOutage, statusOf } from '../api/client';
import type { Resource } from '../state/resource';
import { messageOf } from './format';
import { Icon, type IconName } from './icon';
import { Text } from './text';

export type Tone = 'neutral' | 'accent' | 'good' | 'warn' | 'bad' | 'defect';

export function Pill({ tone = 'neutral', children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`pill ${tone}`}>{children}</span>;
}

const statusTones: Record<string, Tone> = {
  active: 'accent',
  queued: 'warn',
  done: 'good',
  failed: 'bad',
  error: 'defect',
};

export const toneOf = (status: string) => statusTones[status] ?? 'neutral';

/** A run's status. */
export function Status({ status }: { status: string }) {
  return <span class={`pill status ${toneOf(status)}`}>{status}</span>;
}

interface Message {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}

export function Notice({ tone, icon, title, children }: Message & { tone: Tone }) {
  return (
    <div class={`notice ${tone}`}>
      <Icon name={icon} />
      <div>
        <strong>{title}</strong>
        {children && <div>{children}</div>}
      </div>
    </div>
  );
}

/** Fills the place of something that is not there, and says why. */
export function Empty({ icon, title, children }: Message) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

/** Says why an act did not go through. */
export function Refusal({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <p class="notice bad" role="alert">
      <Icon name="alert" />
      <Text>{messageOf(error) + (isOutage(error) ? ' It is safe to try again.' : '')}</Text>
    </p>
  );
}

export function Loading() {
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      <div />
      <div />
      <div />
    </div>
  );
}

const failures: Record<number, Omit<Message, 'children'>> = {
  403: { icon: 'lock', title: 'You may not see this' },
  404: { icon: 'search', title: 'Not found' },
};

/** Shows a resource, or that it is loading, or why it failed to. */
export function Loaded<T>({ from, children }: { from: Resource<T>; children(data: T): ComponentChildren }) {
  if (from.data !== undefined) return <>{children(from.data)}</>;
  if (!from.error) return <Loading />;
  const known = failures[statusOf(from.error) ?? 0];
  return (
    <div role="alert">
      <Empty icon="alert" title="This could not be loaded" {...known}>
        <Text>{messageOf(from.error)}</Text>
        {!known && (
          <button type="button" onClick={from.reload}>
            Try again
          </button>
        )}
      </Empty>
    </div>
  );
}
