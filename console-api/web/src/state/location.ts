import { Store, useStore } from './store';

const here = new Store(new URL(location.href));

export function navigate(to: string, how: 'push' | 'replace' = 'push'): void {
  history[`${how}State`](null, '', to);
  here.set(new URL(location.href));
}

export function useLocation(): URL {
  return useStore(here);
}

/** Gives this page's address with some query parameters changed. An empty value removes one. */
export function withQuery(changes: Record<string, string | string[] | undefined>): string {
  const url = new URL(location.href);
  for (const [name, values] of Object.entries(changes)) {
    url.searchParams.delete(name);
    for (const value of [values].flat()) if (value) url.searchParams.append(name, value);
  }
  return url.pathname + url.search;
}

addEventListener('popstate', () => here.set(new URL(location.href)));

// A plain click on a link to a page of the Console loads no new document.
addEventListener('click', (event) => {
  const href = (event.target as Element).closest('a')?.getAttribute('href');
  if (!href?.startsWith('/console/') || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(href);
});
