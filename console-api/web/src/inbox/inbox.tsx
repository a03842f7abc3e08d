import { api, feeds } from '../api/routes';
import { WorkflowFilter } from '../lists/filters';
import { useLocation } from '../state/location';
import { useFeed, useResource } from '../state/resource';
import { Empty, Loaded } from '../ui/notice';
import { Page } from '../ui/page';
import { Pager } from '../ui/pager';
import { GateCard } from './card';

export function InboxPage() {
  const { search, searchParams } = useLocation();
  const [workflow, cursor] = [searchParams.get('workflow'), searchParams.get('cursor')];
  const inbox = useResource(search, () => api.inbox({ workflow, cursor, limit: 25 }));
  useFeed(feeds.inbox, inbox);
  return (
    <Page
      title="Inbox"
      summary="Gates that you may answer, oldest first."
      actions={<WorkflowFilter scope="answer" />}
      narrow
    >
      <Loaded from={inbox}>
        {({ gates, next }) => (
          <>
            {gates.map((gate) => (
              <GateCard
                key={gate.opening}
                gate={gate}
                runId={gate.runId}
                workflow={gate.workflow}
                startedBy={gate.startedBy}
                onChange={inbox.reload}
              />
            ))}
            {gates.length === 0 && !next && (
              <Empty icon="check" title={cursor ? 'Nothing more is waiting' : 'Nothing is waiting for you'}>
                A Gate appears here as soon as it opens.
              </Empty>
            )}
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
