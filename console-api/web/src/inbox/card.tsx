import { isEmpty } from '../api/json';
import type { Gate, Starter } from '../api/shapes';
import { links } from '../links';
import { Copy } from '../ui/copy';
import { Data } from '../ui/data';
import { shortId } from '../ui/format';
import { Icon } from '../ui/icon';
import { Fact } from '../ui/page';
import { Text } from '../ui/text';
import { Deadline, Elapsed } from '../ui/time';
import { Who } from '../ui/who';
import { Answer } from './answer';

interface Props {
  gate: Gate;
  runId: string;
  /** These two are left out on the run's own page. */
  workflow?: string;
  startedBy?: Starter;
  mayAnswer?: boolean;
  onChange(): void;
}

/** One opening of a Gate. Key it by its opening, so that a form never carries over to a newer one. */
export function GateCard({ gate, runId, workflow, startedBy, mayAnswer = true, onChange }: Props) {
  const link = links.opening(gate.opening);
  return (
    <article class="card gate" aria-label={[workflow, gate.gate].filter(Boolean).join(' ')}>
      <div class="gate-head">
        <span class="badge warn">
          <Icon name="person" />
        </span>
        <h2 class="grow">
          <a href={link}>
            {workflow && <span class="crumb">{workflow}</span>}
            {gate.gate}
          </a>
        </h2>
        <Copy icon="link" what="link" text={location.origin + link} />
      </div>
      {gate.description && (
        <p>
          <Text>{gate.description}</Text>
        </p>
      )}
      {gate.meta !== undefined && !isEmpty(gate.meta) && (
        <div class="gate-meta">
          <Data value={gate.meta} schema={gate.metaSchema} worded />
        </div>
      )}
      <dl class="facts">
        {startedBy && (
          <Fact name="Started by">
            <Who caller={startedBy} />
          </Fact>
        )}
        <Fact name="Waiting">
          <Elapsed since={gate.openedAt} />
        </Fact>
        <Fact name="Expires">{gate.expiresAt ? <Deadline at={gate.expiresAt} /> : 'never'}</Fact>
        {gate.hook && <Fact name="Also hears">{gate.hook.join(', ')}</Fact>}
        {workflow && (
          <Fact name="Run">
            <a class="mono" href={links.run(runId)}>
              {shortId(runId)}
            </a>
          </Fact>
        )}
      </dl>
      {mayAnswer ? (
        <Answer runId={runId} gate={gate} onChange={onChange} />
      ) : (
        <p class="answer muted">You may see this Gate, but answering it needs the answer scope.</p>
      )}
    </article>
  );
}
