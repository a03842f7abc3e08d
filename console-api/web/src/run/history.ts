import { useEffect, useRef, useState } from 'preact/hooks';
import { api } from '../api/routes';
import type { Step } from '../api/shapes';
import { type Resource, useResource } from '../state/resource';

const page = 200;

export interface History extends Resource<Step[]> {
  /** Loads another page of the steps before those in data. */
  earlier(): void;
}

/** Holds a run's newest steps, oldest first. A reload asks only for what is new. */
export function useHistory(runId: string | false): History {
  const [size, setSize] = useState(page);
  const history = useResource<Step[]>(runId, (held) => newest(runId || '', size, held ?? []));
  const loadedFor = useRef(size);
  useEffect(() => {
    if (loadedFor.current !== size) history.reload();
    loadedFor.current = size;
  }, [size, history.reload]);
  return { ...history, earlier: () => setSize(size + page) };
}

async function newest(runId: string, size: number, held: Step[]): Promise<Step[]> {
  const news = await api.history(runId, held.at(-1)?.seq ?? 0, page);
  // Seqs run from 1 to total with no gap.
  const first = Math.max(1, news.total - size + 1);
  let steps = [...held, ...news.steps].filter(({ seq }) => seq >= first);
  if (steps[0]?.seq !== first) steps = [];
  for (let last = steps.at(-1)?.seq ?? first - 1; last < news.total; ) {
    const more = (await api.history(runId, last, page)).steps;
    steps.push(...more);
    last = more.at(-1)?.seq ?? news.total;
  }
  return steps;
}
