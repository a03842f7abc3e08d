import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { useResource } from '../state/resource';
import { IconButton } from '../ui/icon';
import { Loaded } from '../ui/notice';
import { Drawing, type Marks } from './drawing';
import { useGestures } from './gestures';
import { Inspector } from './inspector';
import { type Layout, layOut } from './layout';
import { Minimap } from './minimap';
import { foldedIn, outlineOf } from './outline';
import { ancestors, type State, type Tree } from './tree';
import { fitted, panned, readable, type Size, type View, zoomed } from './view';

interface Props {
  tree: Tree;
  marks: Marks;
  /** Colours the active states. */
  tone?: string;
  /** Stands above the drawing. */
  children?: ComponentChildren;
}

/** A Machine, drawn. Until the person moves it, the view follows the active state. */
export function Graph({ tree, marks, tone = 'accent', children }: Props) {
  const [chosen, setChosen] = useState(new Map<string, boolean>());
  const [selected, setSelected] = useState<State>();
  const [focus, setFocus] = useState<State>();
  const [manual, setManual] = useState<View | 'fit'>();
  const [element, frame] = useSize();
  const help = useId();

  const folded = foldedIn(tree, marks.active, chosen);
  const laidOut = useResource([...folded].join(), () => layOut(outlineOf(tree, folded)));
  // The last drawing stays up while the next is laid out.
  const kept = useRef<Layout | undefined>(undefined);
  kept.current = laidOut.data ?? kept.current;
  const layout = laidOut.error ? undefined : kept.current;

  const view = layout && viewOf(layout);
  function viewOf(drawn: Layout): View {
    if (manual) return manual === 'fit' ? fitted(frame, drawn) : manual;
    const box =
      drawn.boxes.find(({ state }) => state === focus) ??
      drawn.boxes.find(({ state, form }) => form !== 'open' && marks.active.has(state.id)) ??
      drawn.boxes.find(({ state }) => state === tree.root.initial);
    return readable(frame, drawn, box && { ...box, height: Math.min(box.height, frame.height / 2) });
  }

  function move(change: (from: View) => View) {
    if (view) setManual((now) => change(typeof now === 'object' ? now : view));
  }
  function lookAt(state?: State) {
    setFocus(state);
    setManual(undefined);
  }
  function setFolded(states: State[], to: boolean) {
    setChosen(new Map([...chosen, ...states.map((state) => [state.id, to] as const)]));
  }
  function toggle(state: State) {
    setFolded([state], !folded.has(state.id));
    lookAt(state);
  }
  function reveal(state?: State) {
    setSelected(state);
    if (!state) return element.current?.focus();
    setFolded(ancestors(state), false);
    lookAt(state);
  }
  function showActive() {
    setChosen(new Map([...chosen].filter(([id]) => !marks.active.has(id))));
    lookAt();
  }
  const zoom = (factor: number) => () => move((from) => zoomed(from, factor, frame.width / 2, frame.height / 2));
  const pan = (x: number, y: number) => () => move((from) => panned(from, x, y));
  const keys: Record<string, () => void> = {
    ArrowLeft: pan(80, 0),
    ArrowRight: pan(-80, 0),
    ArrowUp: pan(0, 80),
    ArrowDown: pan(0, -80),
    '+': zoom(1.25),
    '=': zoom(1.25),
    '-': zoom(0.8),
    '0': () => setManual('fit'),
    a: showActive,
    A: showActive,
    Escape: () => setSelected(undefined),
  };
  function onKeyDown(event: KeyboardEvent) {
    const act = keys[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  }
  const gestures = useGestures(move, (target) => {
    const id = target.closest('[data-state]')?.getAttribute('data-state');
    const state = [tree.root, ...tree.states].find((each) => each.id === id);
    if (state && target.closest('[data-fold]')) toggle(state);
    else setSelected(state);
  });

  const drawing = useMemo(
    () => layout && <Drawing layout={layout} marks={marks} selected={selected?.id} />,
    [layout, marks, selected],
  );
  const innermost = tree.states.filter(
    ({ id, inside }) => marks.active.has(id) && !inside.some((each) => marks.active.has(each.id)),
  );
  const active = innermost.map(({ path }) => path).join(', ');
  return (
    <section class={`card graph ${tone}`} aria-label="Machine">
      <div class="graph-bar">
        <select
          aria-label="Find a state"
          value={selected?.parent ? selected.id : ''}
          onChange={({ currentTarget: { value } }) => reveal(tree.states.find(({ id }) => id === value))}
        >
          <option value="">Find a state…</option>
          {tree.states.map(({ id, path }) => (
            <option key={id} value={id}>
              {path}
            </option>
          ))}
        </select>
        <span class="graph-active" title={active}>
          {active}
        </span>
        {tree.states.some(({ inside }) => inside.length > 0) && (
          <IconButton
            icon={folded.size > 0 ? 'unfold' : 'fold'}
            label={folded.size > 0 ? 'Unfold all' : 'Fold all'}
            onClick={() => {
              setFolded(tree.states, folded.size === 0);
              lookAt();
            }}
          />
        )}
        <IconButton icon="minus" label="Zoom out (-)" onClick={zoom(0.8)} />
        <IconButton icon="plus" label="Zoom in (+)" onClick={zoom(1.25)} />
        <IconButton icon="fit" label="Fit the whole Machine (0)" onClick={() => setManual('fit')} />
        <IconButton icon="target" label="Show the active state (A)" onClick={showActive} />
      </div>
      {children}
      <div class="graph-body">
        <div
          ref={element}
          class="graph-frame"
          role="application"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the keys that pan and zoom.
          tabIndex={0}
          aria-label={active ? `Graph. Active: ${active}` : 'Graph'}
          aria-describedby={help}
          onKeyDown={onKeyDown}
          {...gestures}
        >
          <Loaded from={{ ...laidOut, data: view }}>
            {({ x, y, scale }) => (
              <svg class="drawing" aria-hidden="true">
                <g transform={`translate(${x} ${y}) scale(${scale})`}>{drawing}</g>
              </svg>
            )}
          </Loaded>
        </div>
        <p id={help} class="graph-help">
          Arrow keys pan, + and − zoom, 0 fits, A shows the active state.
        </p>
        {layout && view && <Minimap layout={layout} active={marks.active} view={view} frame={frame} />}
        {selected && (
          <Inspector
            state={selected}
            folded={folded.has(selected.id)}
            onFold={() => toggle(selected)}
            onSelect={reveal}
          />
        )}
      </div>
    </section>
  );
}

function useSize() {
  const element = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState<Size>({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setSize(entry.contentRect));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, size] as const;
}
