import type { Pool, RunStatus } from '../api/shapes';
import { links } from '../links';
import { count, shortId } from '../ui/format';
import { Notice } from '../ui/notice';
import { Fact } from '../ui/page';
import { Text } from '../ui/text';
import { Time } from '../ui/time';
import { Who } from '../ui/who';

/** Names a run. One of another Instance gets no link, since only that Instance knows its address. */
export function RunLink({ id, at }: { id: string; at?: string }) {
  if (at) {
    return (
      <span>
        <code>{id}</code> at <Text>{at}</Text>
      </span>
    );
  }
  return (
    <a class="mono" href={links.run(id)}>
      {shortId(id)}
    </a>
  );
}

/** The facts that tie a run to others. */
export function Relatives({ run }: { run: RunStatus }) {
  const { dispatchedBy: by, resumedBy, handedOverTo, chartHashes } = run;
  return (
    <>
      {by && (
        <Fact name="Dispatched by">
          <RunLink id={by.run} at={by.instance} />
        </Fact>
      )}
      {resumedBy && (
        <Fact name="Resumed by">
          <Who caller={resumedBy} />
        </Fact>
      )}
      {handedOverTo && (
        <Fact name="Handed over to">
          <RunLink id={handedOverTo} />
        </Fact>
      )}
      {chartHashes && (
        <Fact name="Chart">
          <code>{Object.values(chartHashes).join(', ')}</code>
        </Fact>
      )}
    </>
  );
}

export function Dispatched({ run }: { run: RunStatus }) {
  return (
    <ul class="entries compact">
      {run.dispatched?.toReversed().map(({ run, slot, at, target }, i) => (
        <li key={i}>
          <RunLink id={run} at={target} />
          <span class="grow">{slot}</span>
          <Time at={at} />
        </li>
      ))}
    </ul>
  );
}

export function PoolCard({ pool }: { pool: Pool }) {
  return (
    <div class="stack padded">
      <dl class="facts">
        {pool.pool && (
          <Fact name="Pool">
            <Text>{pool.pool}</Text>
          </Fact>
        )}
        <Fact name="Active">
          {pool.active.length} of {pool.cap}
        </Fact>
        <Fact name="Held">{pool.held.toLocaleString()}</Fact>
        <Fact name="Ended">{pool.ended.toLocaleString()}</Fact>
        <Fact name="Failed">{pool.failed.toLocaleString()}</Fact>
      </dl>
      {!!pool.refused && (
        <Notice tone="warn" icon="alert" title={`${count(pool.refused, 'item')} got no run`}>
          <Text>{pool.refusal ?? ''}</Text>
        </Notice>
      )}
      {pool.trouble && (
        <Notice tone="warn" icon="alert" title="The last read failed">
          <Text>{pool.trouble}</Text>
        </Notice>
      )}
      <p>
        <Text>{pool.active.join(', ')}</Text>
      </p>
    </div>
  );
}
