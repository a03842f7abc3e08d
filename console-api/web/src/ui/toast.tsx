import { Store, useStore } from '../state/store';
import { Icon, type IconName } from './icon';

const latest = new Store<{ text: string; icon: IconName } | null>(null);

/** Says how an act went, for a few seconds. */
export function toast(text: string, icon: IconName = 'check'): void {
  const shown = { text, icon };
  latest.set(shown);
  setTimeout(() => latest.get() === shown && latest.set(null), 8_000);
}

export function Toasts() {
  const shown = useStore(latest);
  return (
    <div class="toasts" role="status">
      {shown && (
        <p>
          <Icon name={shown.icon} />
          {shown.text}
        </p>
      )}
    </div>
  );
}
