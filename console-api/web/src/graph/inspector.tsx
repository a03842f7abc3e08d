import { isEmpty } from '../api/json';
import { Data } from '../ui/data';
import { IconButton } from '../ui/icon';
import { Pill } from '../ui/notice';
import { Text } from '../ui/text';
import { slotsOf } from './caption';
import type { State } from './tree';

interface Props {
  state: State;
  folded: boolean;
  onFold(): void;
  onSelect(state?: State): void;
}

/** Tells all about one state, and leads along its transitions. */
export function Inspector({ state, folded, onFold, onSelect }: Props) {
  const { description, tags, meta } = state.doc;
  return (
    <section class="inspector stack tight" aria-label="The chosen state">
      <div class="row">
        <strong class="grow">{state.path || 'Any state'}</strong>
        {state.parent && state.inside.length > 0 && (
          <IconButton icon={folded ? 'unfold' : 'fold'} label={folded ? 'Unfold' : 'Fold'} onClick={onFold} />
        )}
        <IconButton icon="cross" label="Close" onClick={() => onSelect()} />
      </div>
      {description && <Text>{description}</Text>}
      <div class="row tight">
        {[state.doc.type, ...slotsOf(state), ...tags].map(
          (word) => word !== 'atomic' && <Pill key={word}>{word}</Pill>,
        )}
      </div>
      {meta !== undefined && !isEmpty(meta) && <Data value={meta} />}
      <ul class="stack tight">
        {state.transitions.map(({ id, doc, target }) => (
          <li key={id}>
            {doc.label}
            <span class="muted">{target ? ' → ' : ' (stays)'}</span>
            {target && (
              <button type="button" class="link" onClick={() => onSelect(target)}>
                {target.path || 'the top'}
              </button>
            )}
            {doc.guard && <code class="hint block">if {doc.guard}</code>}
          </li>
        ))}
      </ul>
    </section>
  );
}
