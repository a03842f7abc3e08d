import { useState } from 'preact/hooks';
import { api } from '../api/routes';
import type { AuditEntry } from '../api/shapes';
import { links } from '../links';
import { useLocation } from '../state/location';
import { usePolling, useResource } from '../state/resource';
import { DataSection } from '../ui/data';
import { capitalize, shortId } from '../ui/format';
import { Empty, Loaded, Pill } from '../ui/notice';
import { Page } from '../ui/page';
import { Pager } from '../ui/pager';
import { Text } from '../ui/text';
import { Time } from '../ui/time';
import { Who } from '../ui/who';
import { Chips, ChoiceFilter, SearchBox, SinceFilter, setFilter, WorkflowFilter } from './filters';

const acts = [
  'start',
  'answer',
  'cancel',
  'steer',
  'tool',
  'publish',
  'replay',
  'retry',
  'migrate',
  'purge',
  'epoch',
  'resume',
];
const filters = ['caller', 'workflow', 'run', 'act', 'since', 'until', 'cursor'];

export function AuditPage() {
  const { search, searchParams } = useLocation();
  const filter = Object.fromEntries(filters.map((name) => [name, searchParams.get(name)]));
  const log = useResource(search, () => api.audit({ ...filter, limit: 50 }));
  usePolling(log);
  return (
    <Page title="Audit log" summary="Every act and refused attempt, newest first.">
      <div class="filters">
        <SearchBox label="A Caller’s or a person’s name" onSearch={(name) => setFilter('caller', name)} />
        <WorkflowFilter scope="read" />
        <ChoiceFilter
          name="act"
          label="Act"
          options={[['', 'Any act'], ...acts.map((act) => [act, capitalize(act)])]}
        />
        <SinceFilter />
      </div>
      <Chips names={['caller', 'run', 'until']} />
      <Loaded from={log}>
        {({ entries, next }) => (
          <>
            {entries.length > 0 ? (
              <div class="card rows audit">
                {entries.map((entry) => (
                  <Entry key={entry.id} entry={entry} />
                ))}
              </div>
            ) : (
              <Empty icon="audit" title="No entries match">
                {search && <a href={links.audit()}>Clear the filters</a>}
              </Empty>
            )}
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function subjectOf({ act, event, gate, agent, server, tool, hook, assembly }: AuditEntry): string {
  if (gate) return event ? `${event} at ${gate}` : gate;
  if (tool) return `${server}/${tool}`;
  return agent ?? hook ?? (act === 'publish' && assembly ? `Assembly ${shortId(assembly)}` : '');
}

function Entry({ entry }: { entry: AuditEntry }) {
  const [open, setOpen] = useState(false);
  const { at, act, caller, refused, reason, workflow, runId, meta, payload, ...rest } = entry;
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Time at={at} />
        <span>
          <Pill tone={refused ? 'bad' : 'neutral'}>{refused ? `${act} refused` : act}</Pill>
        </span>
        <Who caller={caller} />
        <span class="clamp">
          {workflow && <b>{workflow} </b>}
          {runId && <span class="mono muted">{shortId(runId)} </span>}
          {subjectOf(entry)}
        </span>
      </summary>
      {open && (
        <div class="stack">
          {reason && <Text>{capitalize(reason)}</Text>}
          {runId && <a href={links.run(runId)}>See the run</a>}
          <DataSection title="Meta" value={meta} />
          <DataSection title="Payload" value={payload} />
          <DataSection title="Record" value={{ ...rest, caller: { ...caller } }} />
        </div>
      )}
    </details>
  );
}
