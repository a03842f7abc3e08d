import { asText, field, type Json, parse, stringify } from '../api/json';
import type { Schema } from './schema';

/** What a form holds: text as typed, a list, or fields. An optional group that was not added is undefined. */
export type Draft = string | Draft[] | Map<string, Draft> | undefined;

/** Gives the draft of a value, or without one the schema's default. */
export function draftOf(schema: Schema, required: boolean, value = schema.get('default')): Draft {
  switch (schema.kind) {
    case 'object':
      if (value === undefined && !required) return undefined;
      return new Map(schema.properties.map((p) => [p.name, draftOf(p.schema, p.required, field(value, p.name))]));
    case 'array':
      return Array.isArray(value) ? value.map((item) => draftOf(schema.items, true, item)) : [];
    case 'boolean':
      return value === undefined && !required ? '' : String(value === true);
    case 'choice':
      return value === undefined ? '' : stringify(value);
    case 'json':
      return value === undefined ? '' : stringify(value, 2);
    default:
      return asText(value ?? '');
  }
}

/** Gives the value to send, or undefined for a field that was left empty. It throws on a draft with a problem. */
export function readDraft(schema: Schema, required: boolean, draft: Draft): Json | undefined {
  // A field that the person emptied is sent empty, or the Instance would put its default back.
  const needed = required || schema.get('default') !== undefined;
  if (draft instanceof Map) {
    const fields = schema.properties.map((p) => [p.name, readDraft(p.schema, p.required, draft.get(p.name))] as const);
    return Object.fromEntries(fields.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])));
  }
  if (Array.isArray(draft)) {
    return draft.length > 0 || needed ? draft.map((item) => readDraft(schema.items, true, item) ?? null) : undefined;
  }
  if (schema.kind === 'string') return draft || needed ? draft : undefined;
  return draft?.trim() ? parse(draft) : undefined;
}

/** Says what is wrong with typed text, or gives "". */
export function problemOf(schema: Schema, text: string): string {
  if (!text.trim() || schema.kind === 'string') return '';
  if (schema.kind === 'json') return jsonProblem(text);
  if (schema.kind === 'integer' && !/^-?(0|[1-9]\d*)$/.test(text.trim())) return 'Enter a whole number.';
  const value = jsonProblem(text) ? null : parse(text);
  if (typeof value !== 'number' && typeof value !== 'bigint') return 'Enter a number, such as 12.5.';
  const [least, most] = [schema.number('minimum'), schema.number('maximum')];
  if (least !== undefined && value < least) return `Enter ${least} or more.`;
  if (most !== undefined && value > most) return `Enter ${most} or less.`;
  return '';
}

function jsonProblem(text: string): string {
  try {
    parse(text);
    return '';
  } catch (error) {
    return `This is not JSON: ${(error as Error).message}`;
  }
}
