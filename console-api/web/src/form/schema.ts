import { field, isObject, type Json, type JsonObject } from '../api/json';

/** The control that a schema gets. Whatever no control can express is typed as JSON. */
export type Kind = 'object' | 'array' | 'choice' | 'boolean' | 'integer' | 'number' | 'string' | 'json';

/** A JSON Schema, as far as a form needs it. The Instance checks the rest. */
export class Schema {
  private readonly keywords: JsonObject;

  constructor(
    schema: Json | undefined,
    private readonly root = schema,
  ) {
    const own = isObject(schema) ? schema : {};
    const target = typeof own.$ref === 'string' ? pointedAt(root, own.$ref) : undefined;
    this.keywords = { ...(isObject(target) ? target : {}), ...own };
  }

  get(keyword: string): Json | undefined {
    return field(this.keywords, keyword);
  }

  text(keyword: string): string | undefined {
    const value = this.get(keyword);
    return typeof value === 'string' ? value : undefined;
  }

  number(keyword: string): number | bigint | undefined {
    const value = this.get(keyword);
    return typeof value === 'number' || typeof value === 'bigint' ? value : undefined;
  }

  get kind(): Kind {
    if (this.choices.length > 0) return 'choice';
    const types = [this.get('type')].flat().filter((type) => type !== 'null');
    const type = types.length === 1 ? types[0] : 'several';
    if ((type ?? 'object') === 'object' && !isBlank(this.get('properties'))) return 'object';
    if (type === 'array' && isObject(this.get('items')) && !this.get('prefixItems')) return 'array';
    return type === 'boolean' || type === 'integer' || type === 'number' || type === 'string' ? type : 'json';
  }

  get choices(): Json[] {
    const [only, all] = [this.get('const'), this.get('enum')];
    if (only !== undefined) return [only];
    return Array.isArray(all) ? all : [];
  }

  get items(): Schema {
    return new Schema(this.get('items'), this.root ?? null);
  }

  /** The required properties come first, in the order of `required`. */
  get properties(): { name: string; schema: Schema; required: boolean }[] {
    const properties = this.get('properties');
    const required = [this.get('required')].flat().filter((name) => typeof name === 'string');
    return [...new Set([...required, ...Object.keys(properties ?? {})])].map((name) => ({
      name,
      schema: new Schema(field(properties, name), this.root ?? null),
      required: required.includes(name),
    }));
  }

  /** Says that the schema asks for no field, as that of an event with no input does. */
  get asksNothing(): boolean {
    const idle = ['type', 'title', 'description'];
    return Object.entries(this.keywords).every(([keyword, value]) => idle.includes(keyword) || isBlank(value));
  }
}

function isBlank(value: Json | undefined): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

function pointedAt(root: Json | undefined, pointer: string): Json | undefined {
  const [base, ...keys] = pointer.split('/');
  if (base !== '#') return undefined;
  return keys.reduce((at, key) => field(at, key.replaceAll('~1', '/').replaceAll('~0', '~')), root);
}
