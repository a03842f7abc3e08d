import type { ComponentChildren } from 'preact';
import type { Access } from '../auth/access';
import { InboxPage } from '../inbox/inbox';
import { OpeningPage } from '../inbox/opening';
import { links } from '../links';
import { AuditPage } from '../lists/audit';
import { HookPage } from '../lists/hook';
import { HooksPage } from '../lists/hooks';
import { RunsPage } from '../lists/runs';
import { RunPage } from '../run/run';
import type { IconName } from '../ui/icon';
import { WorkflowPage } from '../workflow/workflow';
import { WorkflowsPage } from '../workflow/workflows';

/** A list, and the pages of its items below it. */
export interface Section {
  title: string;
  icon: IconName;
  href: string;
  /** Says who is offered the section. */
  offered(access: Access): boolean;
  list: ComponentChildren;
  item?(name: string): ComponentChildren;
}

/** The first that a person is offered is their first screen. */
export const sections: Section[] = [
  {
    title: 'Inbox',
    icon: 'inbox',
    href: links.inbox,
    offered: (access) => access.can('answer'),
    list: <InboxPage />,
    item: (id) => <OpeningPage id={id} />,
  },
  {
    title: 'Workflows',
    icon: 'workflow',
    href: links.workflows,
    offered: (access) => access.can('observe'),
    list: <WorkflowsPage />,
    item: (name) => <WorkflowPage name={name} />,
  },
  {
    title: 'Runs',
    icon: 'runs',
    href: links.runs(),
    offered: (access) => access.can('read'),
    list: <RunsPage />,
    item: (id) => <RunPage id={id} />,
  },
  {
    title: 'Hooks',
    icon: 'hook',
    href: links.hooks,
    offered: (access) => access.operator,
    list: <HooksPage />,
    item: (name) => <HookPage name={name} />,
  },
  { title: 'Audit', icon: 'audit', href: links.audit(), offered: (access) => access.can('read'), list: <AuditPage /> },
];

/** Finds the section of a path, and the page there. */
export function pageAt(pathname: string): { section?: Section; page?: ComponentChildren } {
  const [, list, item] = /^(\/console\/[^/]+)\/?([^/]*)$/.exec(pathname) ?? [];
  const section = sections.find(({ href }) => href === list);
  try {
    return { section, page: item ? section?.item?.(decodeURIComponent(item)) : section?.list };
  } catch {
    return { section }; // The path holds a broken escape.
  }
}
