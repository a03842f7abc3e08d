import type { Record as Caller } from '../api/shapes';
import { nameOf, visible } from './format';

const kinds: Record<string, string> = { hook: ' Hook', run: ' run', schedule: ' schedule', jr2: ' by jr2' };

/** Names a Caller, and whom it acted for. */
export function Who({ caller }: { caller: Partial<Caller> }) {
  const { via, name, issuer, onBehalfOf } = caller;
  return (
    <span class="who" title={[via, name, issuer].filter(Boolean).join(' · ')}>
      <bdi>{visible(nameOf(caller))}</bdi>
      {via && kinds[via] && <span class="muted">{kinds[via]}</span>}
      {onBehalfOf && (
        <>
          <span class="muted">{via === 'hook' || via === 'run' ? ' for ' : ', claiming to act for '}</span>
          <bdi>{visible(onBehalfOf)}</bdi>
        </>
      )}
    </span>
  );
}
