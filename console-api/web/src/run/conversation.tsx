import { useEffect, useState } from 'preact/hooks';
import { follow } from '../api/feed';
import { isObject, type Json, parse } from '../api/json';
import { api, feeds } from '../api/routes';
import type { Conversation, Line } from '../api/shapes';
import { useResource } from '../state/resource';
import { Data } from '../ui/data';
import { count } from '../ui/format';
import { Loaded } from '../ui/notice';
import { Text } from '../ui/text';
import { Time } from '../ui/time';

const page = 1_000;
const shownAtOnce = 100;

/** One conversation, oldest first. It grows while its run is live. */
export function Transcript({
  runId,
  conversation,
  live,
}: {
  runId: string;
  conversation: Conversation;
  live: boolean;
}) {
  const { instanceId, swept } = conversation;
  const [shown, setShown] = useState(shownAtOnce);
  const lines = useResource<Line[]>(instanceId, async (held = []) => {
    const all = [...held];
    for (let full = true; full; ) {
      const more = await api.lines(runId, instanceId, all.at(-1)?.seq ?? 0, page);
      all.push(...more);
      full = more.length > 0;
    }
    return all;
  });
  const { reload } = lines;
  useEffect(
    () => (live ? follow(feeds.conversation(runId, instanceId), reload) : reload()),
    [runId, instanceId, live, reload],
  );

  if (swept) return <p class="hint">This conversation was deleted to free space.</p>;
  return (
    <Loaded from={lines}>
      {(all) => (
        <>
          {all.length > shown && (
            <button type="button" onClick={() => setShown(shown + shownAtOnce)}>
              Show more of {count(all.length - shown, 'earlier line')}
            </button>
          )}
          <ol class="stack" aria-label="Conversation">
            {all.slice(-shown).map((line) => (
              <Said key={line.id} line={line} />
            ))}
          </ol>
        </>
      )}
    </Loaded>
  );
}

const speakers: Record<string, string> = { prompt: 'Prompt', thinking: 'Thinking', compacted: 'Compacted', cut: 'Cut' };

function Said({ line: { kind, text, at, agent } }: { line: Line }) {
  const words = kind === 'text' || Object.hasOwn(speakers, kind);
  const fields = words ? undefined : objectIn(text);
  const style = words ? kind : kind.endsWith(' error') ? 'call failed' : 'call';
  return (
    <li class={`said said-${style}`}>
      <div class="row">
        {words ? <strong class="grow">{speakers[kind] ?? agent}</strong> : <code class="grow">{kind}</code>}
        <Time at={at} />
      </div>
      {fields ? <Data value={fields} /> : <Text>{text}</Text>}
    </li>
  );
}

/** Reads a call's arguments, unless the model botched them or the log cut them short. */
function objectIn(text: string): Json | undefined {
  try {
    const value = parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
