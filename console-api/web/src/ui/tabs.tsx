import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';
import { navigate, useLocation, withQuery } from '../state/location';

interface Tab {
  name: string;
  count?: number;
  content: ComponentChildren;
}

const arrows: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

/** Shows one of several panels, and keeps the choice in the URL. */
export function Tabs({ label, tabs }: { label: string; tabs: (Tab | false)[] }) {
  const id = useId();
  const shown = tabs.filter((tab) => tab !== false);
  const wanted = useLocation().searchParams.get('tab');
  const current = Math.max(
    0,
    shown.findIndex((tab) => tab.name.toLowerCase() === wanted),
  );

  function choose(index: number) {
    navigate(withQuery({ tab: shown[index]?.name.toLowerCase() }), 'replace');
    document.getElementById(`${id}-${index}`)?.focus();
  }
  function onKeyDown({ key }: KeyboardEvent) {
    const by = arrows[key];
    if (by) choose((current + by + shown.length) % shown.length);
  }

  return (
    <section class="card tabs">
      <div role="tablist" aria-label={label} onKeyDown={onKeyDown}>
        {shown.map((tab, i) => (
          <button
            key={tab.name}
            id={`${id}-${i}`}
            type="button"
            role="tab"
            aria-selected={i === current}
            aria-controls={id}
            tabIndex={i === current ? 0 : -1}
            onClick={() => choose(i)}
          >
            {tab.name}
            {!!tab.count && <span class="count">{tab.count.toLocaleString()}</span>}
          </button>
        ))}
      </div>
      <div id={id} role="tabpanel" aria-labelledby={`${id}-${current}`}>
        {shown[current]?.content}
      </div>
    </section>
  );
}
