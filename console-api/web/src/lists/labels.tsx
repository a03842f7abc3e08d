import { links } from '../links';
import { visible } from '../ui/format';

/** A run's labels. Each leads to all runs that have it. */
export function Labels({ labels }: { labels: Record<string, string> }) {
  return (
    <span class="row tight">
      {Object.entries(labels).map(([name, value]) => (
        <a key={name} class="label" href={links.runs({ label: `${name}=${value}` })} title={`${name}=${value}`}>
          <span class="muted">{name}=</span>
          <bdi>{visible(value)}</bdi>
        </a>
      ))}
    </span>
  );
}
