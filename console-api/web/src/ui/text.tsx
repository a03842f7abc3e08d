import { useState } from 'preact/hooks';
import { visible } from './format';

const long = 2_000;
// The last character is no punctuation, which belongs to the sentence around a link.
const address = /(https?:\/\/[^\s<>"'`]*[^\s<>"'`.,;:!?)\]}])/;

/** Shows what a person, a model or a payload wrote. Only an http or https URL becomes a link, to itself. */
export function Text({ children: text }: { children: string }) {
  const [whole, setWhole] = useState(false);
  const cut = !whole && text.length > long;
  const parts = visible(cut ? text.slice(0, long) : text).split(address);
  return (
    <span class="text" dir="auto">
      {parts.map((part, i) =>
        i % 2 === 1 && !(cut && i === parts.length - 2) ? (
          <a key={i} href={part} target="_blank" rel="noopener noreferrer">
            {part}
          </a>
        ) : (
          part
        ),
      )}
      {cut && (
        <>
          {'… '}
          <button type="button" class="link" onClick={() => setWhole(true)}>
            Show all {text.length.toLocaleString()} characters
          </button>
        </>
      )}
    </span>
  );
}
