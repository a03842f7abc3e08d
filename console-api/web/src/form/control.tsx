import { asText, stringify } from '../api/json';
import { problemOf } from './draft';
import type { Schema } from './schema';

interface Props {
  id: string;
  hintId?: string;
  schema: Schema;
  required: boolean;
  text: string;
  onChange(text: string): void;
}

type Element = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

const examples: Record<string, string> = {
  'date-time': '2030-01-31T09:00:00Z',
  time: '09:00:00Z',
  duration: 'PT1H',
  uri: 'https://',
  email: 'name@example.com',
};

/** The control for one value that is neither a list nor a group. */
export function Control({ id, hintId, schema, required, text, onChange }: Props) {
  const { kind } = schema;
  const common = {
    id,
    required,
    value: text,
    'aria-describedby': hintId,
    onInput: (event: { currentTarget: Element }) => onChange(event.currentTarget.value),
  };
  if (kind === 'choice' || kind === 'boolean') {
    return (
      <select {...common}>
        <option value="">{required ? 'Choose…' : 'Not set'}</option>
        {(kind === 'boolean' ? [true, false] : schema.choices).map((choice) => (
          <option key={stringify(choice)} value={stringify(choice)}>
            {typeof choice === 'boolean' ? (choice ? 'Yes' : 'No') : asText(choice)}
          </option>
        ))}
      </select>
    );
  }

  const ref = (element: Element | null) => element?.setCustomValidity(problemOf(schema, text));
  const format = schema.text('format');
  if (kind === 'json') return <textarea {...common} ref={ref} class="mono" rows={4} spellcheck={false} />;
  if (format === 'date') return <input {...common} type="date" />;
  if (kind !== 'string' || format || schema.get('pattern')) {
    return <input {...common} ref={ref} type="text" autocomplete="off" placeholder={examples[format ?? '']} />;
  }
  return <textarea {...common} rows={1} onKeyDown={submitOnEnter} />;
}

/** Makes Enter in a text area submit, as it does in any other field. Shift+Enter starts a new line. */
export function submitOnEnter(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
  // A touch keyboard has no Shift+Enter.
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing || matchMedia('(pointer: coarse)').matches) return;
  event.preventDefault();
  if (!event.repeat) event.currentTarget.form?.requestSubmit();
}
