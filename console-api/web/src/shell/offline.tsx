import { outages } from '../state/resource';
import { Store, useStore } from '../state/store';
import { Icon } from '../ui/icon';

const online = new Store(navigator.onLine);
for (const change of ['online', 'offline']) addEventListener(change, () => online.set(navigator.onLine));

/** Warns that the page may be out of date. */
export function Offline() {
  const connected = useStore(online);
  const waiting = useStore(outages);
  return (
    <div class="offline" role="status">
      {(!connected || waiting > 0) && (
        <p>
          <Icon name="alert" />
          <span>
            <strong>{connected ? 'The Instance is not answering.' : 'You are offline.'}</strong> This page may be out of
            date, and will catch up by itself.
          </span>
        </p>
      )}
    </div>
  );
}
