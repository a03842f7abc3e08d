import { useState } from 'preact/hooks';
import { field, type Json } from '../api/json';
import { Copy } from '../ui/copy';
import { DataSection } from '../ui/data';
import { Text } from '../ui/text';
import { gistOf, printedBy, without } from './result';

const long = 4_096;

/** The outcome in the event that settled an Effect. */
export function Settled({ event }: { event?: Json }) {
  const output = field(event, 'output');
  const [gist, printed] = [gistOf(output), printedBy(event)];
  return (
    <>
      {gist && (
        <p>
          <Text>{gist}</Text>
        </p>
      )}
      <DataSection title="Outcome" value={printed === undefined ? output : without(output, 'tail')} />
      {printed && <Printed text={printed} />}
    </>
  );
}

/** Shows the end first, since that is where a command says how it went. */
function Printed({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  const cut = !whole && text.length > long;
  return (
    <div class="data-section">
      <div class="row">
        <strong class="grow">Printed</strong>
        {cut && (
          <button type="button" class="link" onClick={() => setWhole(true)}>
            Show all {text.length.toLocaleString()} characters
          </button>
        )}
        <Copy text={text} what="printed text" />
      </div>
      <pre>{cut ? `…${text.slice(-long)}` : text}</pre>
    </div>
  );
}
