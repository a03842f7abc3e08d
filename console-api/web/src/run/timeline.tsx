import { asText, field } from '../api/json';
import type { Step } from '../api/shapes';
import { stateNames } from '../graph/tree';
import { navigate, withQuery } from '../state/location';
import { DataSection } from '../ui/data';
import { between, count, visible } from '../ui/format';
import { Icon, type IconName } from '../ui/icon';
import { Loaded, Pill, Status, type Tone } from '../ui/notice';
import { Elapsed, Time } from '../ui/time';
import { Who } from '../ui/who';
import { Outcome } from './effects';
import type { History } from './history';
import { without } from './result';
import { Settled } from './settled';

const poolTitles: Record<string, string> = {
  'pool.dry': 'Ran out of items',
  'pool.drain': 'Drained',
  'pool.reread': 'Was asked to read again',
  'pool.hand-over': 'Handed over',
};

const sandboxTitles: Record<string, string> = {
  'workspace.placing': 'The Sandbox waits for capacity',
  'workspace.provisioning': 'The Sandbox is starting',
  'workspace.attaching': 'The Sandbox is attaching',
  'workspace.ready': 'The Sandbox is ready',
  'workspace.failed': 'The Sandbox could not be made',
  'workspace.lost': 'The Sandbox was lost',
};

const causes: Record<string, { icon: IconName; tone: Tone; title(event: string, step: Step): string }> = {
  start: { icon: 'play', tone: 'neutral', title: () => 'Started' },
  begin: { icon: 'play', tone: 'neutral', title: () => 'Left the queue' },
  answer: { icon: 'person', tone: 'accent', title: (event, { gate }) => `Answered ${gate} with ${event}` },
  timer: { icon: 'clock', tone: 'neutral', title: (event) => `Timer ${event.replace('after.', '')} fired` },
  effect: { icon: 'effect', tone: 'neutral', title: (event) => `Effect ${event.replace('done.', '')} settled` },
  cancel: { icon: 'stop', tone: 'warn', title: () => 'Cancelled' },
  pick: { icon: 'agent', tone: 'accent', title: (event, { agent }) => `Agent ${agent} picked ${event}` },
  fault: { icon: 'alert', tone: 'bad', title: (_, { agent }) => `Agent ${agent} faulted` },
  steer: { icon: 'message', tone: 'neutral', title: (_, { agent }) => `Steered ${agent}` },
  look: { icon: 'search', tone: 'neutral', title: (event) => `A look found ${event}` },
  refusal: { icon: 'cross', tone: 'warn', title: (event) => `Refused a delivery of ${event}` },
  pool: {
    icon: 'runs',
    tone: 'neutral',
    title: (event, step) => poolTitles[event] ?? `Took ${visible(step.items?.[0]?.key ?? 'an item')}`,
  },
  dispatch: { icon: 'effect', tone: 'neutral', title: (event) => `Began ${event.replace('dispatch.', '')}` },
  sandbox: { icon: 'box', tone: 'neutral', title: (event) => sandboxTitles[event] ?? event },
  retry: { icon: 'retry', tone: 'accent', title: () => 'Retried' },
  migrate: { icon: 'workflow', tone: 'neutral', title: () => 'Moved to another Assembly' },
};

/** A run's steps, newest first. Choosing one shows that moment in the graph. */
export function Timeline({ history, chosen }: { history: History; chosen: number }) {
  return (
    <Loaded from={history}>
      {(steps) => {
        const before = (steps[0]?.seq ?? 1) - 1;
        return (
          <>
            <ol class="timeline" reversed onKeyDown={stepByArrow}>
              {steps
                .map((step, i) => <Entry key={step.seq} step={step} next={steps[i + 1]} open={step.seq === chosen} />)
                .reverse()}
            </ol>
            {before > 0 && (
              <button type="button" class="more" onClick={history.earlier}>
                Show more of {count(before, 'earlier step')}
              </button>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function stepByArrow(event: KeyboardEvent) {
  const item = (event.target as Element).closest('.step')?.parentElement;
  const sibling = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling }[event.key];
  const button = sibling?.querySelector('button');
  if (!button) return;
  event.preventDefault();
  button.focus();
  if (button.ariaExpanded !== 'true') button.click();
}

function Entry({ step, next, open }: { step: Step; next?: Step; open: boolean }) {
  const type = asText(field(step.event, 'type') ?? step.cause);
  const cause = causes[step.cause];
  const tone = type === 'workspace.failed' || type === 'workspace.lost' ? 'bad' : cause?.tone;
  const why = step.cause === 'sandbox' && (field(step.event, 'message') || field(step.event, 'reason'));
  const settles = step.cause === 'effect' && field(step.event, 'output') !== undefined;
  const choose = () => navigate(withQuery({ step: open ? '' : String(step.seq) }), 'replace');
  const live = step.status === 'active' || step.status === 'queued';
  const states = stateNames(step).join(', ');
  return (
    <li>
      <button type="button" class="step" aria-expanded={open} onClick={choose}>
        <span class={`badge ${tone ?? 'neutral'}`}>
          <Icon name={cause?.icon ?? 'play'} />
        </span>
        <strong>{cause?.title(type, step) ?? type}</strong>
        <Time at={step.at} />
        <span class="step-line">
          {why && <span>{visible(asText(why))}</span>}
          {step.sender && (
            <span>
              by <Who caller={step.sender} />
            </span>
          )}
          {states && (
            <span>
              → <b>{states}</b>
              {live && <> for {next ? between(step.at, next.at) : <Elapsed since={step.at} />}</>}
            </span>
          )}
          {step.status !== 'active' && <Status status={step.status} />}
          {step.effects?.map(
            (mark) => mark.stage !== 'started' && <Outcome key={mark.effect} mark={mark} event={step.event} />,
          )}
          {step.items?.map(
            ({ mark, key }) =>
              mark !== 'started' && (
                <Pill key={key} tone={mark === 'settled' ? 'neutral' : 'bad'}>
                  {visible(key)} {mark === 'settled' ? 'ended' : 'got no run'}
                </Pill>
              ),
          )}
          {step.emitted?.map((event, i) => (
            <Pill key={i}>emitted {asText(field(event, 'type') ?? '')}</Pill>
          ))}
        </span>
      </button>
      {open && (
        <div class="step-detail stack">
          {settles ? <Settled event={step.event} /> : <DataSection title="Event" value={without(step.event, 'type')} />}
          <DataSection title="Emitted" value={step.emitted} />
          <p class="hint">
            Step {step.seq.toLocaleString()}
            {step.delivery && `, from the delivery ${step.delivery}`}
          </p>
        </div>
      )}
    </li>
  );
}
