import { useEffect, useMemo, useRef } from 'preact/hooks';
import { isOutage } from '../api/client';
import { follow, pause } from '../api/feed';
import { Store, useStore } from './store';

/** What a page has read. After an outage, data is what it last read. */
export interface Resource<T> {
  data?: T;
  error?: unknown;
  reload(): void;
}

/** Counts the resources that are waiting out an outage. */
export const outages = new Store(0);

// A burst of cues makes one request in this many milliseconds.
const spacing = 250;
const retry = 3_000;

/** Loads one request at a time, and once more if it was asked to meanwhile. */
class Loader<T> {
  readonly state = new Store<{ data?: T; error?: unknown }>({});
  private wanted = false;
  private busy = false;
  private stopped = false;

  constructor(private readonly load: (previous?: T) => Promise<T>) {}

  readonly reload = (): void => {
    this.wanted = true;
    if (!this.busy) void this.run();
  };

  stop(): void {
    this.publish({});
    this.stopped = true;
  }

  private async run(): Promise<void> {
    this.busy = true;
    while (this.wanted && !this.stopped) {
      this.wanted = false;
      const { data } = this.state.get();
      try {
        this.publish({ data: await this.load(data) });
      } catch (error) {
        this.publish(isOutage(error) ? { data, error } : { error });
        if (isOutage(error)) setTimeout(() => this.state.get().error === error && this.reload(), retry);
      }
      await pause(spacing);
    }
    this.busy = false;
  }

  private publish(next: { data?: T; error?: unknown }): void {
    if (this.stopped) return;
    outages.set(outages.get() + Number(isOutage(next.error)) - Number(isOutage(this.state.get().error)));
    this.state.set(next);
  }
}

/** Loads afresh whenever key changes, and not at all while it is false. */
export function useResource<T>(key: string | false, load: (previous?: T) => Promise<T>): Resource<T> {
  const latest = useRef(load);
  latest.current = load;
  const loader = useMemo(() => new Loader<T>((previous) => latest.current(previous)), [key]);
  useEffect(() => {
    if (key === false) return;
    loader.reload();
    addEventListener('online', loader.reload);
    return () => {
      removeEventListener('online', loader.reload);
      loader.stop();
    };
  }, [key, loader]);
  return { ...useStore(loader.state), reload: key === false ? () => {} : loader.reload };
}

/** Reloads a resource on each cue of a feed. */
export function useFeed(url: string | false, { reload }: Resource<unknown>): void {
  useEffect(() => (url ? follow(url, reload) : undefined), [url, reload]);
}

/** Reloads a resource that has no feed, while its tab is in view. */
export function usePolling({ reload }: Resource<unknown>): void {
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(), 5_000);
    return () => clearInterval(timer);
  }, [reload]);
}
