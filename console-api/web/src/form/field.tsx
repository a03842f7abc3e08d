import { useId } from 'preact/hooks';
import { humanize } from '../ui/format';
import { Icon, IconButton } from '../ui/icon';
import { Text } from '../ui/text';
import { Control } from './control';
import { type Draft, draftOf } from './draft';
import type { Schema } from './schema';

interface Props<D = Draft> {
  label: string;
  schema: Schema;
  required: boolean;
  draft: D;
  onChange(draft: Draft): void;
}

/** The part of a form for one schema. */
export function Field(props: Props) {
  const { draft } = props;
  if (typeof draft === 'string') return <Single {...props} draft={draft} />;
  const description = props.schema.text('description');
  return (
    <fieldset>
      <legend>
        <Label {...props} />
      </legend>
      {description && <Hint text={description} />}
      {Array.isArray(draft) ? <List {...props} draft={draft} /> : <Group {...props} draft={draft} />}
    </fieldset>
  );
}

/** The fields of an object. */
export function Fields({ schema, draft, onChange }: Omit<Props<Map<string, Draft>>, 'label' | 'required'>) {
  return (
    <>
      {schema.properties.map(({ name, schema: inner, required }) => (
        <Field
          key={name}
          label={inner.text('title') ?? humanize(name)}
          schema={inner}
          required={required}
          draft={draft.get(name)}
          onChange={(changed) => onChange(new Map(draft).set(name, changed))}
        />
      ))}
    </>
  );
}

function Single({ label, schema, required, draft, onChange }: Props<string>) {
  const id = useId();
  const pattern = schema.text('pattern');
  const hint = [schema.text('description'), pattern && `Must match ${pattern}`].filter(Boolean).join(' ');
  const hintId = hint ? `${id}-hint` : undefined;
  // A box cannot say "not set", so an optional boolean with no default is a choice of three.
  const box = schema.kind === 'boolean' && (required || schema.get('default') !== undefined);
  return (
    <div class="field">
      {box ? (
        <label class="check">
          <input
            type="checkbox"
            checked={draft === 'true'}
            aria-describedby={hintId}
            onChange={(event) => onChange(String(event.currentTarget.checked))}
          />
          {label}
        </label>
      ) : (
        <>
          <label for={id}>
            <Label label={schema.kind === 'json' ? `${label} (JSON)` : label} required={required} />
          </label>
          <Control {...{ id, hintId, schema, required, onChange }} text={draft} />
        </>
      )}
      {hint && <Hint id={hintId} text={hint} />}
    </div>
  );
}

function Group({ label, schema, required, draft, onChange }: Props<Map<string, Draft> | undefined>) {
  if (!draft) return <Add what={label} onClick={() => onChange(draftOf(schema, true))} />;
  return (
    <>
      <Fields schema={schema} draft={draft} onChange={onChange} />
      {!required && schema.get('default') === undefined && (
        <button type="button" class="link" onClick={() => onChange(undefined)}>
          Remove {label}
        </button>
      )}
    </>
  );
}

function List({ label, schema, draft, onChange }: Props<Draft[]>) {
  return (
    <>
      {draft.map((item, i) => (
        <div key={i} class="list-item">
          <Field
            label={`${label} ${i + 1}`}
            schema={schema.items}
            required
            draft={item}
            onChange={(changed) => onChange(draft.with(i, changed))}
          />
          <IconButton icon="cross" label={`Remove ${label} ${i + 1}`} onClick={() => onChange(draft.toSpliced(i, 1))} />
        </div>
      ))}
      {draft.length < (schema.number('maxItems') ?? Infinity) && (
        <Add what={`to ${label}`} onClick={() => onChange([...draft, draftOf(schema.items, true)])} />
      )}
    </>
  );
}

function Add({ what, onClick }: { what: string; onClick(): void }) {
  return (
    <button type="button" class="small" onClick={onClick}>
      <Icon name="plus" />
      Add {what}
    </button>
  );
}

function Label({ label, required }: { label: string; required: boolean }) {
  return (
    <>
      {label}
      {!required && <span class="optional"> optional</span>}
    </>
  );
}

function Hint({ id, text }: { id?: string; text: string }) {
  return (
    <p id={id} class="hint">
      <Text>{text}</Text>
    </p>
  );
}
