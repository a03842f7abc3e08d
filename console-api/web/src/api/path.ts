/** Builds a path from a template, and escapes each value as one segment. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Builds a query, with its "?". It leaves out empty values. */
export function query(params: Record<string, string | number | string[] | null | undefined>): string {
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(params)) {
    for (const value of [values].flat()) if (value) search.append(name, String(value));
  }
  return search.size ? `?${search}` : '';
}
