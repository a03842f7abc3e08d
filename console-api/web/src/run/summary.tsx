import { asText, field } from '../api/json';
import type { RunStatus } from '../api/shapes';
import { links } from '../links';
import { Labels } from '../lists/labels';
import { between, shortId } from '../ui/format';
import { Notice, Pill } from '../ui/notice';
import { Fact } from '../ui/page';
import { Text } from '../ui/text';
import { Elapsed, Time } from '../ui/time';
import { Who } from '../ui/who';
import { Relatives } from './family';
import { Phase } from './workspaces';

/** The facts under a run's title. They need the read scope. */
export function Facts({ run, older }: { run: RunStatus; older: boolean }) {
  const { startedAt, startedBy, endedAt, assembly = '', labels, workspaces } = run;
  if (!startedAt || !startedBy) return null;
  return (
    <dl class="facts">
      <Fact name="Started by">
        <Who caller={startedBy} />
      </Fact>
      <Relatives run={run} />
      <Fact name="Started">
        <Time at={startedAt} />
      </Fact>
      <Fact name={endedAt ? 'Took' : 'Age'}>
        {endedAt ? between(startedAt, endedAt) : <Elapsed since={startedAt} />}
      </Fact>
      <Fact name="Assembly">
        <code title={assembly}>{shortId(assembly)}</code> {older && <Pill>older</Pill>}
      </Fact>
      {workspaces?.length === 1 && workspaces[0] && (
        <Fact name="Sandbox">
          <Phase workspace={workspaces[0]} />
        </Fact>
      )}
      {labels && (
        <Fact name="Labels">
          <Labels labels={labels} />
        </Fact>
      )}
    </dl>
  );
}

/** Says why a run is not simply working or done. */
export function Trouble({ run }: { run: RunStatus }) {
  const { status, fault, cancelledBy, concurrency, ending } = run;
  if (status === 'failed') {
    return (
      <Notice tone="bad" icon="cross" title="The run failed">
        <Text>{asText(field(run.output, 'reason') ?? run.reason ?? '')}</Text>
      </Notice>
    );
  }
  if (fault) {
    return (
      <Notice tone="defect" icon="alert" title={ending ? 'Cleaning up after a defect' : 'A defect stopped the run'}>
        <Text>{fault}</Text>
      </Notice>
    );
  }
  if (cancelledBy) {
    return (
      <Notice
        tone={ending ? 'warn' : 'neutral'}
        icon="stop"
        title={ending ? 'Cleaning up after a cancel' : 'The run was cancelled'}
      >
        <Who caller={cancelledBy} /> cancelled it.
      </Notice>
    );
  }
  if (status !== 'queued' || !concurrency) return null;
  return (
    <Notice tone="warn" icon="clock" title={`Number ${concurrency.position} in the queue`}>
      It waits for a slot of <Text>{concurrency.key || run.workflow}</Text>
      {concurrency.holders?.map((holder, i) => (
        <span key={holder}>
          {i === 0 ? ', held by ' : ', '}
          <a class="mono" href={links.run(holder)}>
            {shortId(holder)}
          </a>
        </span>
      ))}
      .
    </Notice>
  );
}
