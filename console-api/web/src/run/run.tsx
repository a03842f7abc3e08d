import { useEffect } from 'preact/hooks';
import { field, isEmpty } from '../api/json';
import { api, feeds } from '../api/routes';
import type { RunStatus } from '../api/shapes';
import { useAccess } from '../auth/access';
import { GateCard } from '../inbox/card';
import { links } from '../links';
import { useLocation } from '../state/location';
import { useFeed, useResource } from '../state/resource';
import { Copy } from '../ui/copy';
import { DataSection } from '../ui/data';
import { shortId } from '../ui/format';
import { Empty, Loaded, Status } from '../ui/notice';
import { Page } from '../ui/page';
import { Tabs } from '../ui/tabs';
import { Agents, useAgents } from './agents';
import { Controls } from './controls';
import { Effects, effectsOf } from './effects';
import { Dispatched, PoolCard } from './family';
import { useHistory } from './history';
import { RunMachine } from './machine';
import { Facts, Trouble } from './summary';
import { Timeline } from './timeline';
import { Workspaces } from './workspaces';

export function RunPage({ id }: { id: string }) {
  const access = useAccess();
  const status = useResource(id, () => api.run(id));
  const run = status.data;
  const live = run?.status === 'active' || run?.status === 'queued';
  useFeed(live && (access.can('read', run.workflow) ? feeds.run(id) : feeds.observedRun(run.workflow, id)), status);
  const current = useResource(!!run?.assembly && run.assembly, api.assemblies).data?.current?.hash;
  const older = !!current && current !== run?.assembly;
  return (
    <Page
      title={`Run ${shortId(id)}`}
      parent={run && { title: run.workflow, href: links.workflow(run.workflow) }}
      badge={
        run && (
          <>
            <Copy text={id} what="run’s id" />
            <Status status={run.status} />
          </>
        )
      }
      summary={run && <Facts run={run} older={older} />}
      actions={run && <Controls run={run} older={older} onChange={status.reload} />}
    >
      <Loaded from={status}>{(loaded) => <Run run={loaded} onChange={status.reload} />}</Loaded>
    </Page>
  );
}

function Run({ run, onChange }: { run: RunStatus; onChange(): void }) {
  const { runId } = run;
  const reads = useAccess().can('read', run.workflow);
  const history = useHistory(reads && runId);
  useEffect(() => history.reload(), [run]);
  const agents = useAgents(run);

  const chosen = Number(useLocation().searchParams.get('step'));
  const held = history.data?.find(({ seq }) => seq === chosen);
  // A link may name a step from before those that are loaded.
  const early = useResource(!!history.data && !held && chosen > 0 && String(chosen), () =>
    api.history(runId, chosen - 1, 1),
  );
  const effects = effectsOf(history.data ?? []);
  const input = field(history.data?.find(({ cause }) => cause === 'start')?.event, 'input');

  return (
    <>
      <Trouble run={run} />
      <div class="split">
        {!!run.gates?.length && (
          <div class="stack first">
            {run.gates.map((gate) => (
              <GateCard key={gate.opening} gate={gate} runId={runId} onChange={onChange} />
            ))}
          </div>
        )}
        <RunMachine run={run} steps={history.data} moment={held ?? early.data?.steps[0]} />
        {reads ? (
          <Tabs
            label="About the run"
            tabs={[
              { name: 'Timeline', content: <Timeline history={history} chosen={chosen} /> },
              {
                name: 'Data',
                content: [run.output, run.context, input].every(isEmpty) ? (
                  <Empty icon="runs" title="No data">
                    This run has no input, context or output.
                  </Empty>
                ) : (
                  <div class="stack padded">
                    <DataSection title="Output" value={run.output} />
                    <DataSection
                      title="Context"
                      value={run.context}
                      note={chosen > 0 && 'As it is now, and not at the chosen step.'}
                    />
                    <DataSection title="Input" value={input} />
                  </div>
                ),
              },
              { name: 'Effects', count: effects.length, content: <Effects effects={effects} /> },
              !!run.workspaces?.length && {
                name: 'Workspaces',
                count: run.workspaces.length,
                content: <Workspaces workspaces={run.workspaces} />,
              },
              !!run.pools && {
                name: 'Pool',
                content: run.pools.map((pool) => <PoolCard key={pool.pool} pool={pool} />),
              },
              !!run.dispatched && {
                name: 'Dispatched',
                count: run.dispatched.length,
                content: <Dispatched run={run} />,
              },
              !!agents.data?.names.length && { name: 'Agents', content: <Agents {...{ run, agents, onChange }} /> },
            ]}
          />
        ) : (
          <div class="card">
            <Empty icon="lock" title="Only the states are shown">
              The timeline and the data need the read scope.
            </Empty>
          </div>
        )}
      </div>
    </>
  );
}
