import { Store, useStore } from '../state/store';
import { briefTime, duration, fullTime } from './format';

const clock = new Store(Date.now());
setInterval(() => clock.set(Date.now()), 1_000);

function Moment({ at, children }: { at: string; children: string }) {
  return (
    <time dateTime={at} title={fullTime(at)}>
      {children}
    </time>
  );
}

export function Time({ at }: { at: string }) {
  return <Moment at={at}>{briefTime(at)}</Moment>;
}

/** How long it has been since a time. */
export function Elapsed({ since }: { since: string }) {
  return <Moment at={since}>{duration(Math.max(1_000, useStore(clock) - Date.parse(since)))}</Moment>;
}

export function Ago({ at }: { at: string }) {
  const past = useStore(clock) - Date.parse(at);
  return <Moment at={at}>{past < 5_000 ? 'just now' : `${duration(past, 1)} ago`}</Moment>;
}

/** How long is left until a time. It stands out in the last hour. */
export function Deadline({ at }: { at: string }) {
  const left = Date.parse(at) - useStore(clock);
  return (
    <span class={left < 3_600_000 ? 'urgent' : undefined}>
      <Moment at={at}>{left < 1_000 ? 'now' : `in ${duration(left)}`}</Moment>
    </span>
  );
}
