import { useRef, useState } from 'preact/hooks';
import { type Json, stringify } from '../api/json';

export interface Action<Input> {
  busy: boolean;
  error?: unknown;
  run(input: Input): void;
}

/**
 * Does something on the person's word, one at a time. Until it succeeds, the same input gets the
 * same Idempotency-Key, so trying again after a lost answer cannot act twice.
 */
export function useAction<Input extends Json>(act: (input: Input, key: string) => Promise<unknown>): Action<Input> {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  const { current: tries } = useRef({ running: false, keys: new Map<string, string>() });

  async function run(input: Input) {
    if (tries.running) return;
    tries.running = true;
    setState({ busy: true });
    try {
      const text = stringify(input);
      const key = tries.keys.get(text) ?? crypto.getRandomValues(new Uint32Array(4)).join('-');
      tries.keys.set(text, key);
      await act(input, key);
      tries.keys.clear();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error });
    }
    tries.running = false;
  }
  return { ...state, run: (input) => void run(input) };
}
