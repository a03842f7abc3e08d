import { asText, field } from '../api/json';
import type { EffectMark, Step } from '../api/shapes';
import { DataSection } from '../ui/data';
import { between } from '../ui/format';
import { Empty, Pill } from '../ui/notice';
import { Elapsed, Time } from '../ui/time';

/** One Effect, as far as the loaded steps tell. */
export interface Effect {
  /** The last word on it. */
  mark: EffectMark;
  started?: Step;
  ended?: Step;
}

export function effectsOf(steps: Step[]): Effect[] {
  const effects = new Map<string, Effect>();
  for (const step of steps) {
    for (const mark of step.effects ?? []) {
      effects.set(mark.effect, {
        ...effects.get(mark.effect),
        mark,
        [mark.stage === 'started' ? 'started' : 'ended']: step,
      });
    }
  }
  return [...effects.values()];
}

/** Says how an Effect ended. Doubt whether a call went out stands out most. */
export function Outcome({ mark, status }: { mark: EffectMark; status?: string }) {
  if (mark.stage === 'started') return <Pill tone="accent">running</Pill>;
  if (mark.stage === 'aborted') {
    return mark.mayHaveRun ? <Pill tone="warn">aborted, may have run</Pill> : <Pill>aborted, never sent</Pill>;
  }
  if (mark.outcome === 'unknown') return <Pill tone="warn">unknown, may have run</Pill>;
  const failed = mark.outcome === 'unreachable' || mark.outcome === 'refused' || Number(status) >= 400;
  return <Pill tone={failed ? 'bad' : status ? 'good' : 'neutral'}>{[mark.outcome, status].join(' ').trim()}</Pill>;
}

export function Effects({ effects }: { effects: Effect[] }) {
  if (effects.length === 0) {
    return (
      <Empty icon="effect" title="No Effects">
        The steps in the timeline made no outside call.
      </Empty>
    );
  }
  return (
    <div class="rows">
      {effects.toReversed().map(({ mark, started, ended }) => {
        const output = mark.stage === 'settled' ? field(ended?.event, 'output') : undefined;
        return (
          <details key={mark.effect}>
            <summary>
              <strong>{mark.slot}</strong>
              <Outcome mark={mark} status={asText(field(output, 'status') ?? '')} />
              {started && (
                <span class="muted push">{ended ? between(started.at, ended.at) : <Elapsed since={started.at} />}</span>
              )}
            </summary>
            <div class="stack">
              <DataSection title="Outcome" value={output} />
              <p class="hint">
                {started && <Time at={started.at} />}
                <code class="block">{mark.effect}</code>
              </p>
            </div>
          </details>
        );
      })}
    </div>
  );
}
