import { request } from './client';
import type { Json, JsonObject } from './json';
import { path, query } from './path';
import type * as shape from './shapes';

type Filter = Parameters<typeof query>[0];

const post = <T>(url: string, body?: Json, key?: string) => request<T>(url, { method: 'POST', body, key });

/** The routes that the Console calls. */
export const api = {
  config: () => request<shape.ConsoleConfig>('/console/config', { token: null }),
  whoami: (token: string) => request<shape.Whoami>('/whoami', { token }),
  redeem: (link: string) => request<shape.Session>('/console/sessions', { method: 'POST', token: link }),

  assemblies: () => request<shape.Assemblies>('/assembly'),
  workflows: () => request<shape.WorkflowEntry[]>('/workflows'),
  workflow: (name: string) => request<shape.Workflow>(path`/workflows/${name}`),
  machine: (name: string) => request<shape.MachineDoc>(path`/workflows/${name}/machine`),
  liveRuns: (name: string) => request<shape.Observation[]>(path`/workflows/${name}/runs`),
  start: (name: string, input: Json, key: string) => post<shape.Started>(path`/workflows/${name}/runs`, input, key),

  resume: (name: string, dropHeld: boolean, key: string) =>
    post<shape.Started>(path`/workflows/${name}/runs` + query({ 'drop-held': String(dropHeld) }), {}, key),

  runs: (filter: Filter) => request<shape.RunList>(`/runs${query(filter)}`),
  resolve: (prefix: string) => request<shape.Resolved>(`/runs/resolve${query({ prefix })}`),
  run: (id: string) => request<shape.RunStatus>(path`/runs/${id}`),
  runMachine: (name: string, id: string, assembly?: string) =>
    request<shape.MachineDoc>(path`/workflows/${name}/runs/${id}/machine` + query({ assembly })),
  history: (id: string, cursor: number, limit: number) =>
    request<shape.History>(path`/runs/${id}/history` + query({ cursor, limit })),
  cancel: (id: string, force: boolean, keep: boolean) =>
    post<shape.Moved>(path`/runs/${id}/events`, { type: 'CANCEL', force, ...(keep && { keep }) }),
  retry: (id: string, assembly: 'own' | 'current', key: string) =>
    post<shape.Moved>(path`/runs/${id}/retry`, { assembly }, key),

  agents: (id: string) => request<shape.Agent[]>(path`/runs/${id}/agents`),
  steer: (id: string, message: JsonObject, key: string) =>
    post<shape.Steered>(path`/runs/${id}/steering`, message, key),
  conversations: (id: string) => request<shape.Conversation[]>(path`/runs/${id}/conversations`),
  lines: (id: string, conversation: string, after: number, limit: number) =>
    request<shape.Line[]>(path`/runs/${id}/conversations/${conversation}` + query({ after, limit })),

  inbox: (filter: Filter) => request<shape.Inbox>(`/gates${query(filter)}`),
  opening: (opening: string) => request<shape.Opening>(path`/gates/${opening}`),
  answer: ({ runId, gate, opening }: Pick<shape.InboxGate, 'runId' | 'gate' | 'opening'>, event: Json, key: string) =>
    post<shape.Moved>(path`/runs/${runId}/gates/${gate}/events` + query({ opening }), event, key),

  hooks: () => request<shape.HookEntry[]>('/hooks'),
  hookLog: (name: string, limit: number) => request<shape.HookLog>(path`/hooks/${name}` + query({ limit })),
  replay: (name: string, delivery: string) => post<shape.Outcome>(path`/hooks/${name}/deliveries/${delivery}/replay`),
  audit: (filter: Filter) => request<shape.AuditLog>(`/audit${query(filter)}`),
};

/** The feeds that it follows. */
export const feeds = {
  inbox: '/gates/events',
  workflow: (name: string) => path`/workflows/${name}/events`,
  run: (id: string) => path`/runs/${id}/events`,
  observedRun: (name: string, id: string) => path`/workflows/${name}/runs/${id}/events`,
  conversation: (id: string, conversation: string) => path`/runs/${id}/conversations/${conversation}/events`,
};
