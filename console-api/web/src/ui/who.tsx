import type { Record as Caller } from '../api/shapes';
import { nameOf, visible } from './format';

/** Names a Caller, and whom it acted for. */
export function Who({ caller }: { caller: Partial<Caller> }) {
  const { via, name, issuer, onBehalfOf } = caller;
  return (
    <span class="who" title={[via, name, issuer].filter(Boolean).join(' · ')}>
      <bdi>{visible(nameOf(caller))}</bdi>
      {via === 'hook' && <span class="muted"> Hook</span>}
      {onBehalfOf && (
        <>
          <span class="muted">{via === 'hook' ? ' for ' : ', claiming to act for '}</span>
          <bdi>{visible(onBehalfOf)}</bdi>
        </>
      )}
    </span>
  );
}
