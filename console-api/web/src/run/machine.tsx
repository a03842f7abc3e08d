import { useMemo } from 'preact/hooks';
import { api } from '../api/routes';
import type { Observation, Step } from '../api/shapes';
import { Graph } from '../graph/graph';
import { activeIn, type Tree, treeOf } from '../graph/tree';
import { navigate, withQuery } from '../state/location';
import { useResource } from '../state/resource';
import { Loaded, toneOf } from '../ui/notice';
import { Time } from '../ui/time';

interface Props {
  run: Observation & { assembly?: string; chartHashes?: Record<string, string> };
  steps?: Step[];
  /** The step whose moment is shown in place of the present. */
  moment?: Step;
}

/** A run on the Machine that it runs, which need not be the Workflow's current one. */
export function RunMachine(props: Props) {
  const { workflow, runId } = props.run;
  // A run that was migrated took its earlier steps on another Machine.
  const { assembly } = props.moment ?? props.run;
  const version = `${runId} ${assembly} ${Object.entries(props.run.chartHashes ?? {})}`;
  const tree = useResource(version, async () => treeOf(await api.runMachine(workflow, runId, assembly)));
  if (tree.data) return <Lit key={version} tree={tree.data} {...props} />;
  return (
    <div class="card graph">
      <Loaded from={tree}>{() => null}</Loaded>
    </div>
  );
}

function Lit({ tree, run, steps, moment }: Props & { tree: Tree }) {
  const marks = useMemo(() => {
    const past = (steps ?? []).filter(
      ({ seq, assembly }) => assembly === (moment ?? run).assembly && seq <= (moment?.seq ?? seq),
    );
    const taken = new Set(past.flatMap((step) => step.taken ?? []));
    // A state that was entered and left within one step shows only in the transitions.
    const passed = tree.states.filter((state) => state.transitions.some(({ id }) => taken.has(id)));
    return {
      active: activeIn(tree, moment ?? run),
      visited: new Set([...past.flatMap((step) => [...activeIn(tree, step)]), ...passed.map(({ id }) => id)]),
      taken,
      latest: new Set((moment ?? past.at(-1))?.taken),
    };
  }, [tree, run, steps, moment]);

  return (
    <Graph tree={tree} marks={marks} tone={toneOf((moment ?? run).status)}>
      {moment && (
        <p class="graph-note">
          <span class="grow">
            After step {moment.seq.toLocaleString()}, at <Time at={moment.at} />
          </span>
          <button type="button" class="link" onClick={() => navigate(withQuery({ step: '' }), 'replace')}>
            Back to now
          </button>
        </p>
      )}
    </Graph>
  );
}
