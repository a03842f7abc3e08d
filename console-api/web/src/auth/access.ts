import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { statusOf } from '../api/client';
import { api } from '../api/routes';
import type { Whoami } from '../api/shapes';

export type Scope = 'observe' | 'start' | 'read' | 'answer' | 'cancel' | 'steer';

/** What the person at the browser may do. It decides which controls exist; the Instance checks each act again. */
export class Access {
  constructor(
    /** Absent with no credential. */
    readonly caller?: Whoami,
    private readonly openObservation = false,
  ) {}

  /** Reports whether a scope opens the Workflow or, with none named, any. */
  can(scope: Scope, workflow?: string): boolean {
    const reach = this.caller?.can[scope];
    if (!reach) return scope === 'observe' && this.openObservation;
    // A wrapper's name also opens its named Charts.
    return (
      reach.all || reach.workflows.some((name) => !workflow || name === workflow || workflow.startsWith(`${name}/`))
    );
  }

  /** Reports whether the page of one of the Workflow's runs will open. */
  opensRuns(workflow?: string): boolean {
    return this.can('read', workflow) || this.can('answer', workflow);
  }

  /** Reports whether the credential is the Instance token's. */
  get operator(): boolean {
    return this.caller?.operator ?? false;
  }
}

export async function loadAccess(token: string | null): Promise<Access> {
  if (token) return new Access(await api.whoami(token));
  try {
    await api.workflows();
    return new Access(undefined, true);
  } catch (error) {
    if (statusOf(error) !== 401) throw error;
    return new Access();
  }
}

export const AccessContext = createContext(new Access());

export const useAccess = () => useContext(AccessContext);
