import { useState } from 'preact/hooks';
import { api } from '../api/routes';
import type { Schedule, Standing } from '../api/shapes';
import { useAccess } from '../auth/access';
import { RunLink } from '../run/family';
import { Confirm } from '../ui/dialog';
import { count } from '../ui/format';
import { Notice, Pill } from '../ui/notice';
import { Time } from '../ui/time';
import { toast } from '../ui/toast';

const reasons: Record<string, string> = {
  cancel: 'Its run was cancelled.',
  errors: 'Its runs kept ending badly.',
};

/** Says where a standing Pool stands, and resumes one that is paused. */
export function StandingPool({ pool, onChange }: { pool: Standing; onChange(): void }) {
  const [asking, setAsking] = useState(false);
  const [drop, setDrop] = useState(false);
  const mayResume = useAccess().can('start', pool.workflow) && pool.state === 'paused';
  async function resume(key: string) {
    await api.resume(pool.workflow, drop, key);
    toast('Resumed the Pool.');
    onChange();
  }
  function close() {
    setAsking(false);
    setDrop(false);
  }
  return (
    <Notice tone={pool.state === 'live' ? 'neutral' : 'warn'} icon="runs" title={`This standing Pool is ${pool.state}`}>
      {reasons[pool.why ?? '']} It holds {count(pool.held, 'item')} for {pool.callee}.{' '}
      {mayResume && (
        <button type="button" class="link" onClick={() => setAsking(true)}>
          Resume
        </button>
      )}
      {asking && (
        <Confirm title="Resume this Pool?" verb="Resume the Pool" act={resume} onClose={close}>
          <label class="check">
            <input type="checkbox" checked={drop} onChange={() => setDrop(!drop)} />
            Drop its held items, which then get no run
          </label>
        </Confirm>
      )}
    </Notice>
  );
}

export function Schedules({ schedules }: { schedules: Schedule[] }) {
  const access = useAccess();
  return (
    <ul class="entries compact">
      {schedules.map(({ name, workflow, cron, timezone, next, last, run, missed }) => (
        <li key={name}>
          <div class="grow">
            <strong>{name}</strong> <code>{cron}</code> {timezone}
            <p class="muted">
              Next at <Time at={next} />
              {missed > 0 && `, and ${count(missed, 'tick')} missed so far`}
            </p>
          </div>
          {last && last !== 'started' && <Pill tone="warn">last tick {last}</Pill>}
          {run && access.opensRuns(workflow) && <RunLink id={run} />}
        </li>
      ))}
    </ul>
  );
}
