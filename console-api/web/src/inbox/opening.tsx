import { api, feeds } from '../api/routes';
import type { Opening } from '../api/shapes';
import { useAccess } from '../auth/access';
import { links } from '../links';
import { useFeed, useResource } from '../state/resource';
import { humanize } from '../ui/format';
import type { IconName } from '../ui/icon';
import { Empty, Loaded } from '../ui/notice';
import { Page } from '../ui/page';
import { Ago } from '../ui/time';
import { Who } from '../ui/who';
import { GateCard } from './card';

/** The page that an opening's link leads to. It never turns into a newer opening by itself. */
export function OpeningPage({ id }: { id: string }) {
  const access = useAccess();
  const opening = useResource(id, () => api.opening(id));
  const { data } = opening;
  useFeed(data?.mayAnswer ? feeds.inbox : data?.state === 'open' && feeds.run(data.runId), opening);
  return (
    <Page title="Gate" parent={access.can('answer') && { title: 'Inbox', href: links.inbox }} narrow>
      <Loaded from={opening}>
        {(found) =>
          found.card ? (
            <GateCard
              gate={found.card}
              runId={found.runId}
              workflow={found.workflow}
              startedBy={found.card.startedBy}
              mayAnswer={found.mayAnswer}
              onChange={opening.reload}
            />
          ) : (
            <Closed opening={found} />
          )
        }
      </Loaded>
    </Page>
  );
}

const endings: Record<string, { icon: IconName; title: string; verb: string }> = {
  answered: { icon: 'check', title: 'Answered', verb: 'was answered' },
  expired: { icon: 'clock', title: 'Expired', verb: 'ran out of time' },
  cancelled: { icon: 'stop', title: 'Cancelled', verb: 'closed when its run was cancelled' },
  replaced: { icon: 'retry', title: 'Replaced', verb: 'was asked anew' },
};
const withdrawn = { icon: 'stop', title: 'No longer waiting', verb: 'closed when its run moved on' } as const;

function Closed({ opening }: { opening: Opening }) {
  const { workflow, name, state, event, by, closedAt, successor, runId } = opening;
  const { icon, title, verb } = endings[state] ?? withdrawn;
  return (
    <div class="card">
      <Empty icon={icon} title={state === 'answered' && event ? `${title}: ${humanize(event)}` : title}>
        <p>
          The Gate <b>{name}</b> of <b>{workflow}</b> {verb}
          {by && (
            <>
              {' by '}
              <Who caller={by} />
            </>
          )}{' '}
          {closedAt && <Ago at={closedAt} />}.
        </p>
        {successor && <p>It is open again, and may now ask something else.</p>}
        <div class="row">
          {successor && (
            <a class="button primary" href={links.opening(successor)}>
              See the new request
            </a>
          )}
          <a class="button" href={links.run(runId)}>
            See the run
          </a>
        </div>
      </Empty>
    </div>
  );
}
