import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from '../state/action';
import { Refusal } from './notice';

interface Props {
  title: string;
  /** The words of the button that does it. */
  verb: string;
  danger?: boolean;
  act(key: string): Promise<unknown>;
  onClose(): void;
  children: ComponentChildren;
}

/** Asks before an act, and stays open to say why it was refused. */
export function Confirm({ title, verb, danger, act, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  // The close event comes a frame late, when it could close the next dialog. So it serves only for Escape.
  function close() {
    if (!dialog.current) return;
    dialog.current.close();
    onClose();
  }
  const action = useAction<null>((_, key) => act(key).then(close));
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={close}>
      <div class="stack">
        <h2 id={heading}>{title}</h2>
        {children}
        <Refusal error={action.error} />
        <div class="row end">
          <button type="button" onClick={close}>
            Go back
          </button>
          <button
            type="button"
            class={danger ? 'danger' : 'primary'}
            aria-busy={action.busy}
            onClick={() => action.run(null)}
          >
            {verb}
          </button>
        </div>
      </div>
    </dialog>
  );
}
