/** A JSON value. An integer that a number cannot hold exactly is a bigint. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Gives an object's own field, so that a key such as "constructor" finds nothing inherited. */
export function field(value: Json | undefined, key: string): Json | undefined {
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** Reports whether a value is absent, null, or a list or object with nothing in it. */
export function isEmpty(value: Json | undefined): boolean {
  return value === undefined || value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}

export function parse(text: string): Json {
  return JSON.parse(text, (_key: string, value: unknown, context?: { source?: string }) => {
    if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    if (!context?.source) throw new Error('This browser would round a large number here. Use a newer one.');
    return /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
  }) as Json;
}

export function stringify(value: Json, indent?: number): string {
  return JSON.stringify(value, (_key, v: unknown) => (typeof v === 'bigint' ? JSON.rawJSON(String(v)) : v), indent);
}

/** Gives a string as it is, and any other value as JSON. */
export function asText(value: Json): string {
  return typeof value === 'string' ? value : stringify(value);
}
