import { useEffect, useState } from 'preact/hooks';
import { follow } from '../api/feed';
import { feeds } from '../api/routes';
import { shortId } from '../ui/format';
import { Empty } from '../ui/notice';
import { Time } from '../ui/time';

interface Emit {
  runId: string;
  type: string;
  at: string;
}

/** Collects the last Emits that a Workflow's feed brings while the page is open, newest first. */
export function useActivity(workflow: string): Emit[] {
  const [emits, setEmits] = useState<Emit[]>([]);
  useEffect(
    () =>
      follow(feeds.workflow(workflow), (frame) => {
        if (frame?.event !== 'emit') return;
        const emit = { ...(JSON.parse(frame.data) as Emit), at: new Date().toISOString() };
        setEmits((before) => [emit, ...before].slice(0, 100));
      }),
    [workflow],
  );
  return emits;
}

export function Activity({ emits, linkTo }: { emits: Emit[]; linkTo(runId: string): string }) {
  if (emits.length === 0) {
    return (
      <Empty icon="message" title="No activity yet">
        What runs emit while this page is in view appears here.
      </Empty>
    );
  }
  return (
    <ul class="entries compact">
      {emits.map(({ runId, type, at }, i) => (
        <li key={emits.length - i}>
          <a class="mono" href={linkTo(runId)}>
            {shortId(runId)}
          </a>
          <span class="grow">{type}</span>
          <span class="muted">
            <Time at={at} />
          </span>
        </li>
      ))}
    </ul>
  );
}
