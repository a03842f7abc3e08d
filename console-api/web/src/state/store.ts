import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that lives outside any component. */
export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(private value: T) {}

  get(): T {
    return this.value;
  }

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener();
  }

  /** Calls listener after each change, until the returned function is called. */
  watch(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(() => store.get());
  useLayoutEffect(() => {
    const update = () => setSeen(() => store.get());
    update();
    return store.watch(update);
  }, [store]);
  return store.get();
}
