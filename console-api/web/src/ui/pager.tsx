import { useLocation, withQuery } from '../state/location';

// A cursor only leads on, so the way back is remembered. After a reload it leads to the first page.
const before = new Map<string, string>();

/** Turns the pages of a list, whose cursor is in the URL. */
export function Pager({ next }: { next?: string }) {
  const cursor = useLocation().searchParams.get('cursor') ?? '';
  if (next) before.set(next, cursor);
  if (!cursor && !next) return null;
  const toTop = () => scrollTo(0, 0);
  return (
    <nav class="row end" aria-label="Pages">
      {cursor && (
        <a class="button" href={withQuery({ cursor: before.get(cursor) })} onClick={toTop}>
          {before.has(cursor) ? 'Previous page' : 'First page'}
        </a>
      )}
      {next && (
        <a class="button" href={withQuery({ cursor: next })} onClick={toTop}>
          Next page
        </a>
      )}
    </nav>
  );
}
