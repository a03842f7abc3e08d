import { credential, refused } from '../auth/credential';
import { field, type Json, parse, stringify } from './json';

const patience = 30_000;

/** A refusal by the Instance or, with status 0, no answer from it. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.status : undefined;
}

/** Reports whether the same request may succeed later. */
export function isOutage(error: unknown): boolean {
  return error instanceof ApiError && (error.status === 0 || error.status === 429 || error.status >= 500);
}

export function bearer(token = credential.get()): Record<string, string> {
  return token ? { Authorization: `Bearer ${token}` } : {};
}

interface Options {
  method?: 'POST';
  body?: Json;
  /** The Idempotency-Key. */
  key?: string;
  /** Takes the place of the credential. */
  token?: string | null;
}

/** Makes a request whose answer has the shape T. */
export async function request<T>(url: string, { method, body, key, token = credential.get() }: Options = {}) {
  const headers = bearer(token);
  if (key) headers['Idempotency-Key'] = key;
  if (body !== undefined) headers['Content-Type'] = 'application/json';
  const init = { method, headers, body: body === undefined ? null : stringify(body), cache: 'no-store' } as const;

  let response: Response;
  let text: string;
  try {
    response = await fetch(url, { ...init, signal: AbortSignal.timeout(patience) });
    text = await response.text();
  } catch {
    throw new ApiError(0, 'The Instance did not answer.');
  }
  if (response.ok) return parse(text) as T;
  if (response.status === 401 && token) refused(token);
  const reason = response.headers.get('Content-Type')?.includes('json') && field(parse(text), 'error');
  throw new ApiError(
    response.status,
    typeof reason === 'string' ? reason : `The Instance answered ${response.status}.`,
  );
}
