import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { type Json, stringify } from '../api/json';
import type { Action } from '../state/action';
import { Refusal } from '../ui/notice';
import { type Draft, draftOf, readDraft } from './draft';
import { Field, Fields } from './field';
import { Schema } from './schema';

const anything = new Schema({});

interface Props {
  /** A JSON Schema. Where it gives no fields, the form takes raw JSON. */
  schema: Json;
  /** Hides the raw JSON of a schema that asks for nothing, until it is asked for. */
  terse?: boolean;
  /** The words of the button that submits. */
  verb: string;
  action: Action<Json>;
  /** Further buttons. */
  children?: ComponentChildren;
}

/** A form for a value of a schema, which can also be edited as JSON. */
export function SchemaForm({ schema: source, terse, verb, action, children }: Props) {
  const schema = useMemo(() => new Schema(source), [source]);
  const hasFields = schema.kind === 'object';
  const [draft, setDraft] = useState<Draft>(() => {
    if (hasFields) return draftOf(schema, true);
    return terse && schema.asksNothing ? undefined : stringify(schema.get('default') ?? {}, 2);
  });
  const raw = typeof draft === 'string';
  const read = (): Json => readDraft(raw ? anything : schema, true, draft) ?? {};

  function onSubmit(event: Event) {
    event.preventDefault();
    action.run(read());
  }
  function toggle(form: HTMLFormElement | null) {
    try {
      setDraft(raw ? draftOf(schema, true, read()) : stringify(read(), 2));
    } catch {
      form?.reportValidity();
    }
  }

  return (
    <form class="stack" onSubmit={onSubmit}>
      {draft instanceof Map && <Fields schema={schema} draft={draft} onChange={setDraft} />}
      {raw && <Field label="Input" schema={anything} required draft={draft} onChange={setDraft} />}
      <Refusal error={action.error} />
      <div class="row">
        <button type="submit" class="primary" aria-busy={action.busy}>
          {verb}
        </button>
        {children}
        {(hasFields || !raw) && (
          <button type="button" class="quiet push" onClick={(event) => toggle(event.currentTarget.form)}>
            {raw ? 'Edit as a form' : hasFields ? 'Edit as JSON' : 'Add JSON'}
          </button>
        )}
      </div>
    </form>
  );
}
