import { api } from '../api/routes';
import type { Summary } from '../api/shapes';
import { links } from '../links';
import { useAction } from '../state/action';
import { navigate, useLocation } from '../state/location';
import { usePolling, useResource } from '../state/resource';
import { between, count, shortId, visible } from '../ui/format';
import { Empty, Loaded, Refusal, Status } from '../ui/notice';
import { Page } from '../ui/page';
import { Pager } from '../ui/pager';
import { Ago, Elapsed } from '../ui/time';
import { Who } from '../ui/who';
import { Chips, ChoiceFilter, SearchBox, SinceFilter, setFilter, WorkflowFilter } from './filters';
import { Labels } from './labels';

const statuses = [
  ['', 'Any status'],
  ['live', 'Live'],
  ['ended', 'Ended'],
  ['queued', 'Queued'],
  ['active', 'Active'],
  ['done', 'Done'],
  ['failed', 'Failed'],
  ['error', 'Error'],
  ['cancelled', 'Cancelled'],
];
const outcomes = [
  ['', 'Any Effects'],
  ['unknown', 'An Effect in doubt'],
];

export function RunsPage() {
  const { search, searchParams: params } = useLocation();
  const filter = Object.fromEntries(['workflow', 'since', 'outcome', 'cursor'].map((name) => [name, params.get(name)]));
  const labels = params.getAll('label');
  const runs = useResource(search, () => api.runs({ ...filter, status: params.get('status') ?? 'all', label: labels }));
  usePolling(runs);

  const find = useAction(async (text: string) => {
    if (text.includes('=')) return setFilter('label', [...new Set([...labels, text])]);
    const [id, another] = (await api.resolve(text)).runIds;
    if (!id) throw new Error(`No run’s id starts with "${text}". To look for a label, type name=value.`);
    if (another) throw new Error(`Several runs’ ids start with "${text}". Type more of it.`);
    navigate(links.run(id));
  });

  return (
    <Page title="Runs">
      <div class="filters">
        <SearchBox label="A run’s id, or a label as name=value" onSearch={find.run} />
        <WorkflowFilter scope="read" />
        <ChoiceFilter name="status" label="Status" options={statuses} />
        <SinceFilter />
        <ChoiceFilter name="outcome" label="Effects" options={outcomes} />
      </div>
      <Refusal error={find.error} />
      <Chips names={['label']} />
      <Loaded from={runs}>
        {(page) => (
          <>
            {page.runs.length > 0 ? (
              <RunTable runs={page.runs} />
            ) : (
              <Empty icon="runs" title={search ? 'No runs match' : 'No runs yet'}>
                {search ? (
                  <a href={links.runs()}>Clear the filters</a>
                ) : (
                  <a href={links.workflows}>See the Workflows</a>
                )}
              </Empty>
            )}
            <Pager next={page.next} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function RunTable({ runs }: { runs: Summary[] }) {
  return (
    <div class="card">
      <table class="list runs-table">
        <thead>
          <tr>
            <th>Status</th>
            <th>Run</th>
            <th>Details</th>
            <th>Started by</th>
            <th>Started</th>
            <th>Duration</th>
          </tr>
        </thead>
        <tbody>
          {runs.map((run) => (
            <tr key={run.runId}>
              <td>
                <Status status={run.status} />
              </td>
              <td>
                <a class="row-link" href={links.run(run.runId)}>
                  {run.workflow} <span class="mono muted">{shortId(run.runId)}</span>
                </a>
              </td>
              <td>
                <div class="row tight">
                  {run.labels && <Labels labels={run.labels} />}
                  {run.openGates > 0 && <span class="muted">Waiting at {count(run.openGates, 'Gate')}</span>}
                  {run.reason && <bdi class="muted clamp">{visible(run.reason)}</bdi>}
                </div>
              </td>
              <td>
                <Who caller={run.startedBy} />
              </td>
              <td>
                <Ago at={run.startedAt} />
              </td>
              <td>{run.endedAt ? between(run.startedAt, run.endedAt) : <Elapsed since={run.startedAt} />}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
