import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { statusOf } from '../api/client';
import { isObject, type Json } from '../api/json';
import { api } from '../api/routes';
import type { Accept, Gate } from '../api/shapes';
import { SchemaForm } from '../form/form';
import { useAction } from '../state/action';
import { humanize, messageOf } from '../ui/format';
import { focusHeading } from '../ui/page';
import { Text } from '../ui/text';
import { toast } from '../ui/toast';

interface Props {
  runId: string;
  gate: Gate;
  /** Called once the Instance has taken or refused an answer. */
  onChange(): void;
}

/** A button for each event. Answering takes a second press, since a live list can move under the pointer. */
export function Answer({ runId, gate, onChange }: Props) {
  const [chosen, setChosen] = useState<string>();
  const buttons = useRef<HTMLDivElement>(null);
  const event = gate.accepts.find(({ name }) => name === chosen);
  const barred = gate.accepts.filter(({ name }) => !gate.acceptsNow.includes(name));

  function close() {
    buttons.current?.querySelector<HTMLElement>('[aria-expanded=true]')?.focus();
    setChosen(undefined);
  }
  return (
    <div class="answer">
      <div class="row" ref={buttons}>
        {gate.accepts.map((accept) => (
          <button
            key={accept.name}
            type="button"
            title={accept.description}
            disabled={barred.includes(accept)}
            aria-expanded={accept === event}
            onClick={() => setChosen(accept === event ? undefined : accept.name)}
          >
            {humanize(accept.name)}
          </button>
        ))}
      </div>
      {barred.length > 0 && (
        <p class="hint">The Workflow does not allow {barred.map(({ name }) => humanize(name)).join(' or ')} now.</p>
      )}
      {event && <AnswerForm key={event.name} {...{ runId, gate, event, onChange }} onClose={close} />}
    </div>
  );
}

/** The Enter key that opened a form must not, by being held, submit it from its first field. */
function ignoreHeldEnter(event: KeyboardEvent) {
  if (event.key === 'Enter' && event.repeat) event.preventDefault();
}

function AnswerForm({ runId, gate, event, onChange, onClose }: Props & { event: Accept; onClose(): void }) {
  const panel = useRef<HTMLFieldSetElement>(null);
  const about = useId();
  const name = humanize(event.name);
  // The focus never lands on the button that confirms, or a key that bounces would press it too.
  useLayoutEffect(
    () => (panel.current?.querySelector<HTMLElement>('input, textarea, select') ?? panel.current)?.focus(),
    [],
  );

  const action = useAction(async (payload: Json, key) => {
    if (!isObject(payload)) throw new Error('An answer’s input is a JSON object.');
    try {
      await api.answer({ ...gate, runId }, { ...payload, type: event.name }, key);
      toast(`Answered ${gate.name}: ${name}.`);
      onClose();
      focusHeading();
    } catch (error) {
      // A Gate that has closed takes this form with it, so the refusal must outlive the form.
      if (statusOf(error) === 404 || statusOf(error) === 409) toast(`Not answered. ${messageOf(error)}`, 'alert');
      throw error;
    } finally {
      onChange();
    }
  });
  return (
    <fieldset
      ref={panel}
      class="answer-form"
      tabIndex={-1}
      aria-label={name}
      aria-describedby={about}
      onKeyDown={ignoreHeldEnter}
    >
      <p id={about}>
        <Text>{event.description ?? `This answers ${gate.name} with ${event.name}.`}</Text>
      </p>
      <SchemaForm schema={event.input} terse verb={`Confirm ${name.toLowerCase()}`} action={action}>
        <button type="button" onClick={onClose}>
          Go back
        </button>
      </SchemaForm>
    </fieldset>
  );
}
