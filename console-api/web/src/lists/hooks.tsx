import { api } from '../api/routes';
import { links } from '../links';
import { useResource } from '../state/resource';
import { Copy } from '../ui/copy';
import { Empty, Loaded, Pill } from '../ui/notice';
import { Page } from '../ui/page';

export function HooksPage() {
  const hooks = useResource('hooks', api.hooks);
  return (
    <Page title="Hooks" summary="Where outside services deliver signed events." narrow>
      <Loaded from={hooks}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon="hook" title="No Hooks">
              <p>
                Declare one under <code>hooks</code> in <code>jr2.yaml</code>.
              </p>
            </Empty>
          ) : (
            <ul class="card entries">
              {all.map(({ name, kind, url }) => {
                const address = new URL(url, location.origin).href;
                return (
                  <li key={name}>
                    <div class="grow">
                      <a href={links.hook(name)}>{name}</a> <Pill>{kind}</Pill>
                      <code class="muted block">{address}</code>
                    </div>
                    <Copy text={address} what={`URL of ${name}`} />
                    <a class="button" href={links.hook(name)} aria-label={`Log of ${name}`}>
                      Log
                    </a>
                  </li>
                );
              })}
            </ul>
          )
        }
      </Loaded>
    </Page>
  );
}
