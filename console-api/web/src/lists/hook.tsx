import { useState } from 'preact/hooks';
import { api } from '../api/routes';
import type { HookLine, Outcome } from '../api/shapes';
import { links } from '../links';
import { useLocation } from '../state/location';
import { usePolling, useResource } from '../state/resource';
import { Confirm } from '../ui/dialog';
import { capitalize, count, shortId } from '../ui/format';
import { Empty, Loaded, Notice, Pill, type Tone } from '../ui/notice';
import { Page } from '../ui/page';
import { Text } from '../ui/text';
import { Time } from '../ui/time';
import { toast } from '../ui/toast';
import { ChoiceFilter } from './filters';

const limits = [
  ['', 'Last 50'],
  ['200', 'Last 200'],
  ['1000', 'Last 1,000'],
];

export function HookPage({ name }: { name: string }) {
  const limit = Number(useLocation().searchParams.get('limit'));
  const log = useResource(`${name} ${limit}`, () => api.hookLog(name, limit));
  usePolling(log);
  const [replaying, setReplaying] = useState<string>();

  async function replay(delivery: string) {
    const outcome = await api.replay(name, delivery);
    toast(moved(outcome) ? 'Replayed the delivery.' : 'Replayed the delivery, and it moved nothing.');
    log.reload();
  }
  return (
    <Page
      title={name}
      parent={{ title: 'Hooks', href: links.hooks }}
      summary="Deliveries with a good signature, newest first."
      actions={<ChoiceFilter name="limit" label="How many" options={limits} />}
      narrow
    >
      <Loaded from={log}>
        {({ declared, lines }) => (
          <>
            {!declared && <Notice tone="warn" icon="alert" title="jr2.yaml declares no Hook of this name" />}
            {lines.length === 0 ? (
              <Empty icon="hook" title="No deliveries">
                One with a bad signature is refused at the door, and never logged.
              </Empty>
            ) : (
              <ul class="card entries">
                {lines.map((line) => (
                  <Delivery key={`${line.at} ${line.delivery}`} line={line} onReplay={setReplaying} />
                ))}
              </ul>
            )}
          </>
        )}
      </Loaded>
      {replaying && (
        <Confirm
          title="Replay this delivery?"
          verb="Replay it"
          act={() => replay(replaying)}
          onClose={() => setReplaying(undefined)}
        >
          <p>It goes through the handlers again, and may answer Gates or start runs.</p>
        </Confirm>
      )}
    </Page>
  );
}

const moved = (outcome: Outcome) =>
  outcome.delivered.length > 0 ||
  outcome.sources.some(({ verdict }) => ['started', 'held', 'reread'].includes(verdict));

function verdictOf({ kind, status, outcome }: HookLine): [Tone, string] {
  if (kind === 'seen') return ['neutral', 'repeat'];
  if (kind === 'delivered' && outcome) return moved(outcome) ? ['good', 'delivered'] : ['warn', 'moved nothing'];
  return [status >= 400 || kind === 'payload-refused' ? 'bad' : 'neutral', kind.replace('payload-', 'payload ')];
}

function Delivery({ line, onReplay }: { line: HookLine; onReplay(delivery: string): void }) {
  const { at, key, kind, delivery, onBehalfOf, detail, outcome } = line;
  const [tone, verdict] = verdictOf(line);
  const notes = [...new Set([detail, outcome?.why, ...(outcome?.payloadRefused?.issues ?? [])])].filter(
    (note) => note !== undefined,
  );
  return (
    <li>
      <div class="grow stack tight">
        <div class="row">
          <Pill tone={tone}>{verdict}</Pill>
          {line.replay && <Pill>replay</Pill>}
          <strong>{key && <Text>{key}</Text>}</strong>
        </div>
        {notes.map((note) => (
          <Text key={note}>{capitalize(note)}</Text>
        ))}
        {outcome && <Reached outcome={outcome} />}
        <div class="row hint">
          {at && <Time at={at} />}
          <span>HTTP {line.status}</span>
          {onBehalfOf && <Text>{`for ${onBehalfOf}`}</Text>}
          {delivery && (
            <code class="delivery" title={delivery}>
              {delivery}
            </code>
          )}
          {kind === 'delivered' && delivery && (
            <button type="button" class="small push" onClick={() => onReplay(delivery)}>
              Replay
            </button>
          )}
        </div>
      </div>
    </li>
  );
}

// A delivery can reach a thousand Gates.
const listed = 10;

function Reached({ outcome: { delivered, refused, sources, unlisted = 0 } }: { outcome: Outcome }) {
  const all = [
    ...refused.map((each) => ({ ...each, what: `refused it at ${each.gate}: ${each.reason}` })),
    ...delivered.map((each) => ({ ...each, what: `took ${each.event} at ${each.gate}` })),
    ...sources.map((each) => ({ ...each, what: each.verdict + (each.reason ? `: ${each.reason}` : '') })),
  ];
  const rest = Math.max(0, all.length - listed) + unlisted;
  return (
    <>
      {all.slice(0, listed).map(({ workflow, run, what }) => (
        <p key={`${workflow} ${run} ${what}`}>
          <a href={run ? links.run(run) : links.workflow(workflow)}>
            {workflow} <span class="mono">{shortId(run ?? '')}</span>
          </a>{' '}
          <Text>{what}</Text>
        </p>
      ))}
      {rest > 0 && <p class="muted">And {count(rest, 'other')}.</p>}
    </>
  );
}
