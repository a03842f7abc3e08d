// Each filter lives in the URL, so a list can be bookmarked and sent.
import { api } from '../api/routes';
import { type Scope, useAccess } from '../auth/access';
import { navigate, useLocation, withQuery } from '../state/location';
import { useResource } from '../state/resource';
import { Icon } from '../ui/icon';

export function setFilter(name: string, value: string | string[]): void {
  navigate(withQuery({ [name]: value, cursor: '' }));
}

/** A choice among options, each a value and its words. The first is the default. */
export function ChoiceFilter({ name, label, options }: { name: string; label: string; options: string[][] }) {
  const value = useLocation().searchParams.get(name) ?? '';
  const all = options.some(([each]) => each === value) ? options : [...options, [value]];
  return (
    <select aria-label={label} value={value} onChange={(event) => setFilter(name, event.currentTarget.value)}>
      {all.map(([each, words = each]) => (
        <option key={each} value={each}>
          {words}
        </option>
      ))}
    </select>
  );
}

export function WorkflowFilter({ scope }: { scope: Scope }) {
  const access = useAccess();
  const workflows = useResource('workflows', api.workflows).data ?? [];
  const names = workflows.filter(({ name }) => access.can(scope, name)).map(({ name }) => [name]);
  return <ChoiceFilter name="workflow" label="Workflow" options={[['', 'All Workflows'], ...names]} />;
}

const ages = [
  ['', 'Any time'],
  ['1h', 'Last hour'],
  ['24h', 'Last 24 hours'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
];

export function SinceFilter() {
  return <ChoiceFilter name="since" label="Time" options={ages} />;
}

/** A box that hands over its text on Enter, and empties itself. */
export function SearchBox({ label, onSearch }: { label: string; onSearch(text: string): void }) {
  function onSubmit(event: Event & { currentTarget: HTMLFormElement }) {
    event.preventDefault();
    const text = String(new FormData(event.currentTarget).get('text')).trim();
    event.currentTarget.reset();
    if (text) onSearch(text);
  }
  return (
    <form class="search" onSubmit={onSubmit}>
      <Icon name="search" />
      <input name="text" type="text" enterkeyhint="search" autocomplete="off" aria-label={label} placeholder={label} />
    </form>
  );
}

/** Shows the typed filters that are in force, each with a way to remove it. */
export function Chips({ names }: { names: string[] }) {
  const { searchParams } = useLocation();
  const chips = names.flatMap((name) => searchParams.getAll(name).map((value) => ({ name, value })));
  if (chips.length === 0) return null;
  return (
    <div class="row">
      {chips.map(({ name, value }) => (
        <button
          key={`${name} ${value}`}
          type="button"
          class="chip"
          title="Remove this filter"
          onClick={() =>
            setFilter(
              name,
              searchParams.getAll(name).filter((each) => each !== value),
            )
          }
        >
          <span>
            <span class="muted">{name}</span> <bdi>{value}</bdi>
          </span>
          <Icon name="cross" />
        </button>
      ))}
    </div>
  );
}
