import { useMemo } from 'preact/hooks';
import type { Json } from '../api/json';
import { api, feeds } from '../api/routes';
import type { Observation, Schedule, Workflow } from '../api/shapes';
import { useAccess } from '../auth/access';
import { SchemaForm } from '../form/form';
import { Graph } from '../graph/graph';
import { activeIn, stateNames, type Tree, treeOf } from '../graph/tree';
import { links } from '../links';
import { Controls } from '../run/controls';
import { RunMachine } from '../run/machine';
import { useAction } from '../state/action';
import { navigate, useLocation, withQuery } from '../state/location';
import { useFeed, usePolling, useResource } from '../state/resource';
import { shortId } from '../ui/format';
import { Icon } from '../ui/icon';
import { Empty, Loaded, Notice, Status } from '../ui/notice';
import { Page } from '../ui/page';
import { Tabs } from '../ui/tabs';
import { Text } from '../ui/text';
import { toast } from '../ui/toast';
import { Activity, useActivity } from './activity';
import { Schedules, StandingPool } from './starts';

export function WorkflowPage({ name }: { name: string }) {
  const access = useAccess();
  const loaded = useResource(name, async () => {
    const [workflow, machine] = await Promise.all([api.workflow(name), api.machine(name)]);
    return { workflow, warnings: machine.warnings, tree: treeOf(machine) };
  });
  const instance = useResource(name, api.assemblies);
  usePolling(instance);
  const standing = instance.data?.standing?.find(({ workflow, why }) => workflow === name && why !== 'removed');
  const schedules = instance.data?.schedules?.filter(({ workflow }) => workflow === name) ?? [];
  const description = loaded.data?.workflow.description;
  return (
    <Page
      title={name}
      parent={{ title: 'Workflows', href: links.workflows }}
      summary={description && <Text>{description}</Text>}
      actions={
        access.can('read', name) && (
          <a class="button" href={links.runs({ workflow: name })}>
            <Icon name="runs" />
            All runs
          </a>
        )
      }
    >
      <Loaded from={loaded}>
        {({ workflow, warnings, tree }) => (
          <>
            {warnings.length > 0 && (
              <Notice tone="warn" icon="alert" title="This Machine has warnings">
                <Text>{warnings.join('\n')}</Text>
              </Notice>
            )}
            {standing && <StandingPool pool={standing} onChange={instance.reload} />}
            <Live workflow={workflow} tree={tree} standing={!!standing} schedules={schedules} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

interface LiveProps {
  workflow: Workflow;
  tree: Tree;
  standing: boolean;
  schedules: Schedule[];
}

function Live({ workflow, tree, standing, schedules }: LiveProps) {
  const { name } = workflow;
  const access = useAccess();
  const runs = useResource(name, () => api.liveRuns(name));
  useFeed(feeds.workflow(name), runs);
  const emits = useActivity(name);
  const marks = useMemo(() => {
    const counts = new Map<string, number>();
    for (const run of runs.data ?? []) for (const id of activeIn(tree, run)) counts.set(id, (counts.get(id) ?? 0) + 1);
    return { active: new Set(counts.keys()), counts };
  }, [tree, runs.data]);

  // One who cannot open a run's own page watches its states here.
  const linkTo = (runId: string) =>
    access.opensRuns(name) ? links.run(runId) : withQuery({ run: runId, tab: 'live' });
  const watchedId = useLocation().searchParams.get('run');
  const watched = runs.data?.find(({ runId }) => runId === watchedId);

  const start = useAction(async (input: Json, key) => {
    const { runId, queued } = await api.start(name, input, key);
    toast(`${queued ? 'Queued' : 'Started'} run ${shortId(runId)}.`);
    navigate(linkTo(runId));
  });
  const liveRun = (run: Observation) => (
    <li key={run.runId}>
      <a class="mono" href={linkTo(run.runId)} aria-current={run === watched}>
        {shortId(run.runId)}
      </a>
      <span class="grow">{run.status === 'active' ? stateNames(run).join(', ') : <Status status={run.status} />}</span>
      {run === watched && <Controls run={run} onChange={runs.reload} />}
    </li>
  );

  return (
    <div class="split graph-last">
      {watched ? <RunMachine run={watched} /> : <Graph tree={tree} marks={marks} />}
      <Tabs
        label="About the Workflow"
        tabs={[
          !standing &&
            access.can('start', name) && {
              name: 'Start',
              content: (
                <div class="padded">
                  <SchemaForm schema={workflow.input} verb="Start a run" action={start} />
                </div>
              ),
            },
          {
            name: 'Live',
            count: runs.data?.length,
            content: (
              <Loaded from={runs}>
                {(all) =>
                  all.length > 0 ? (
                    <ul class="entries compact">{all.map(liveRun)}</ul>
                  ) : (
                    <Empty icon="runs" title="No live runs" />
                  )
                }
              </Loaded>
            ),
          },
          schedules.length > 0 && { name: 'Schedules', content: <Schedules schedules={schedules} /> },
          { name: 'Activity', count: emits.length, content: <Activity emits={emits} linkTo={linkTo} /> },
        ]}
      />
    </div>
  );
}
