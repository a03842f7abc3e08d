import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { asText, field, isEmpty, type Json, stringify } from '../api/json';
import { Copy } from './copy';
import { count, fullTime, humanize, visible } from './format';
import { Text } from './text';

// Past these, a value is folded, so that a large one costs nothing until it is asked for.
const manyItems = 50;
const deepest = 3;

interface Props {
  value: Json;
  schema?: Json;
  /** Shows keys as words, for a reader who does not know the Workflow. */
  worded?: boolean;
  depth?: number;
}

/** Shows JSON as names and values. */
export function Data({ value, schema, worded, depth = 0 }: Props) {
  const [limit, setLimit] = useState(depth < deepest ? manyItems : 0);
  if (typeof value !== 'object' || value === null || isEmpty(value)) return <Scalar {...{ value, schema, worded }} />;

  const list = Array.isArray(value);
  const entries = Object.entries(value);
  const items = entries.slice(0, limit).map(([key, item]) => {
    const inner = list ? field(schema, 'items') : field(field(schema, 'properties'), key);
    const content = <Data value={item} schema={inner} worded={worded} depth={depth + 1} />;
    if (list) return <li key={key}>{content}</li>;
    const description = field(inner, 'description');
    return (
      <div key={key} class={typeof item === 'object' && !isEmpty(item) ? 'nested' : undefined}>
        <dt title={description ? asText(description) : undefined}>
          {visible(worded ? asText(field(inner, 'title') ?? humanize(key)) : key)}
        </dt>
        <dd>{content}</dd>
      </div>
    );
  });
  return (
    <>
      {limit > 0 && (list ? <ul class="data">{items}</ul> : <dl class="data">{items}</dl>)}
      {entries.length > limit && (
        <button type="button" class="link" onClick={() => setLimit(limit + 10 * manyItems)}>
          Show {count(entries.length - limit, limit ? 'more item' : 'item')}
        </button>
      )}
    </>
  );
}

function Scalar({ value, schema, worded }: Props) {
  if (typeof value === 'string' && value) {
    const time = field(schema, 'format') === 'date-time' && !Number.isNaN(Date.parse(value));
    return <Text>{time ? fullTime(value) : value}</Text>;
  }
  if (!worded) return <code>{stringify(value)}</code>;
  if (typeof value === 'boolean') return <span>{value ? 'Yes' : 'No'}</span>;
  return value === '' || isEmpty(value) ? <span class="muted">None</span> : <span>{stringify(value)}</span>;
}

/** A named value, which can be read as JSON and copied. */
export function DataSection({ title, value, note }: { title: string; value?: Json; note?: ComponentChildren }) {
  const [raw, setRaw] = useState(false);
  if (value === undefined || isEmpty(value)) return null;
  const json = stringify(value, 2);
  return (
    <div class="data-section">
      <div class="row">
        <strong class="grow">{title}</strong>
        <button type="button" class="quiet" aria-pressed={raw} onClick={() => setRaw(!raw)}>
          JSON
        </button>
        <Copy text={json} what={title.toLowerCase()} />
      </div>
      {note && <p class="hint">{note}</p>}
      {raw ? <pre>{visible(json)}</pre> : <Data value={value} />}
    </div>
  );
}
