import { useState } from 'preact/hooks';
import { api } from '../api/routes';
import type { RunStatus } from '../api/shapes';
import { useAccess } from '../auth/access';
import { links } from '../links';
import { Confirm } from '../ui/dialog';
import { Icon } from '../ui/icon';
import { focusHeading } from '../ui/page';
import { toast } from '../ui/toast';

interface Props {
  run: Pick<RunStatus, 'runId' | 'workflow' | 'status' | 'workspaces'>;
  /** Says that the run's Assembly is not the current one. */
  older?: boolean;
  onChange(): void;
}

/** What this Caller may do to a run. */
export function Controls({ run, older, onChange }: Props) {
  const access = useAccess();
  const [asking, setAsking] = useState<'cancel' | 'retry'>();
  const [option, setOption] = useState(false);
  const [keep, setKeep] = useState(false);
  const sandboxes = run.workspaces?.filter(({ phase }) => phase !== 'lost' && phase !== 'failed').length ?? 0;
  const live = run.status === 'active' || run.status === 'queued';

  function close() {
    setAsking(undefined);
    setOption(false);
    setKeep(false);
  }
  function done(words: string) {
    toast(words);
    onChange();
    setTimeout(focusHeading);
  }
  const box = (label: string, checked = option, set = setOption) => (
    <label class="check">
      <input type="checkbox" checked={checked} onChange={() => set(!checked)} />
      {label}
    </label>
  );

  async function cancel() {
    const { status } = await api.cancel(run.runId, option, keep);
    done(status === 'active' ? 'Cancelled. The run is cleaning up.' : 'Cancelled the run.');
  }
  async function retry(key: string) {
    const { status } = await api.retry(run.runId, option ? 'current' : 'own', key);
    done(status === 'error' ? 'Retried, and the run met a defect again.' : 'Retried the run.');
  }

  return (
    <>
      {access.can('read', run.workflow) && (
        <a class="button" href={links.audit({ run: run.runId })}>
          <Icon name="audit" />
          Audit
        </a>
      )}
      {run.status === 'error' && access.operator && (
        <button type="button" class="primary" onClick={() => setAsking('retry')}>
          <Icon name="retry" />
          Retry
        </button>
      )}
      {live && access.can('cancel', run.workflow) && (
        <button type="button" onClick={() => setAsking('cancel')}>
          <Icon name="stop" />
          Cancel run
        </button>
      )}
      {asking === 'cancel' && (
        <Confirm title="Cancel this run?" verb="Cancel the run" danger act={cancel} onClose={close}>
          <p>If its Workflow has cleanup states, the run goes through them and then ends. This cannot be undone.</p>
          {box('Skip the cleanup, and end it at once')}
          {sandboxes > 0 && (
            <>
              <p>A Sandbox is deleted with its run, and so is all work in it that was not pushed.</p>
              {box(`Keep the ${sandboxes > 1 ? 'Sandboxes' : 'Sandbox'} for one more lease`, keep, setKeep)}
            </>
          )}
        </Confirm>
      )}
      {asking === 'retry' && (
        <Confirm title="Retry this run?" verb="Retry the run" act={retry} onClose={close}>
          <p>The run takes the failed event again, from its last good state. No Effect is repeated.</p>
          {older && box('Move it to the current Assembly first')}
        </Confirm>
      )}
    </>
  );
}
