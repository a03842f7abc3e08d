import { api } from '../api/routes';
import type { WorkflowEntry } from '../api/shapes';
import { useAccess } from '../auth/access';
import { links } from '../links';
import { usePolling, useResource } from '../state/resource';
import { Icon } from '../ui/icon';
import { Empty, Loaded } from '../ui/notice';
import { Page } from '../ui/page';
import { Text } from '../ui/text';

function withCharts({ name, description, wrapper }: WorkflowEntry): { name: string; description?: string }[] {
  const charts = (wrapper?.charts ?? []).map(({ name, origin, unrunnable }) => ({
    name,
    description: unrunnable ? `Unrunnable: ${unrunnable[0]}` : `A ${origin} Chart`,
  }));
  return [{ name, description }, ...charts];
}

export function WorkflowsPage() {
  const access = useAccess();
  const workflows = useResource('workflows', api.workflows);
  usePolling(workflows);
  return (
    <Page title="Workflows" narrow>
      <Loaded from={workflows}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon="workflow" title="No Workflows">
              Each file in the Instance’s <code>workflows</code> folder is one.
            </Empty>
          ) : (
            <ul class="card entries">
              {all.flatMap(withCharts).map(({ name, description }) => (
                <li key={name}>
                  <div class="grow">
                    <a href={links.workflow(name)}>{name}</a>
                    {description && (
                      <p class="muted">
                        <Text>{description}</Text>
                      </p>
                    )}
                  </div>
                  {access.can('read', name) && (
                    <a class="button quiet" href={links.runs({ workflow: name })} aria-label={`Runs of ${name}`}>
                      Runs
                    </a>
                  )}
                  {access.can('start', name) && (
                    <a class="button" href={`${links.workflow(name)}?tab=start`} aria-label={`Start ${name}`}>
                      <Icon name="play" />
                      Start
                    </a>
                  )}
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Page>
  );
}
