import { field, type Json } from '../api/json';
import type { EffectMark, Step } from '../api/shapes';
import { between } from '../ui/format';
import { Empty, Pill } from '../ui/notice';
import { Elapsed, Time } from '../ui/time';
import { verdictOf } from './result';
import { Settled } from './settled';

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
export function Outcome({ mark, event }: { mark: EffectMark; event?: Json }) {
  if (mark.stage === 'started') return <Pill tone="accent">running</Pill>;
  if (mark.stage === 'aborted') {
    return mark.mayHaveRun ? <Pill tone="warn">aborted, may have run</Pill> : <Pill>aborted, never sent</Pill>;
  }
  if (mark.outcome === 'unknown') return <Pill tone="warn">unknown, may have run</Pill>;
  const { words, tone } = verdictOf(mark.outcome ?? '', field(event, 'output'));
  return <Pill tone={tone}>{words}</Pill>;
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
        const event = mark.stage === 'settled' ? ended?.event : undefined;
        return (
          <details key={mark.effect}>
            <summary>
              <strong>{mark.slot}</strong>
              <Outcome mark={mark} event={event} />
              {started && (
                <span class="muted push">{ended ? between(started.at, ended.at) : <Elapsed since={started.at} />}</span>
              )}
            </summary>
            <div class="stack">
              <Settled event={event} />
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
