import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';

interface Props {
  title: string;
  /** The list that this page is an item of. */
  parent?: { title: string; href: string } | false;
  /** Stands beside the title. */
  badge?: ComponentChildren;
  summary?: ComponentChildren;
  actions?: ComponentChildren;
  narrow?: boolean;
  children: ComponentChildren;
}

/** Moves the focus to the page's heading, as when the control that had it is gone. */
export function focusHeading(): void {
  document.querySelector('h1')?.focus({ preventScroll: true });
}

export function Page({ title, parent, badge, summary, actions, narrow, children }: Props) {
  useEffect(() => {
    document.title = `${title} · jr2`;
  }, [title]);
  return (
    <div class={narrow ? 'page narrow' : 'page'}>
      <header class="page-head">
        <div class="page-title">
          {parent && (
            <a class="crumb" href={parent.href}>
              {parent.title}
            </a>
          )}
          <h1 tabIndex={-1}>{title}</h1>
          {badge}
        </div>
        {actions && <div class="row">{actions}</div>}
        {summary && <div class="page-summary">{summary}</div>}
      </header>
      {children}
    </div>
  );
}

/** One item of a `dl` with the class "facts". */
export function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}
