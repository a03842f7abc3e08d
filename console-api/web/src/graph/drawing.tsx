import type { ElkPoint } from 'elkjs/lib/elk-api';
import { icons } from '../ui/icon';
import { eventOf, labelOf } from './caption';
import { type Box, type Layout, type Line, lineHeight } from './layout';

/** What is lit in a drawing. */
export interface Marks {
  active: Set<string>;
  visited?: Set<string>;
  /** Transitions: all that the run took so far, and those of the step in view. */
  taken?: Set<string>;
  latest?: Set<string>;
  /** How many runs are in each state. */
  counts?: Map<string, number>;
}

const classes = (flags: Record<string, boolean | undefined>) =>
  Object.keys(flags)
    .filter((name) => flags[name])
    .join(' ');

export function Drawing({ layout, marks, selected }: { layout: Layout; marks: Marks; selected?: string }) {
  const boxes = (open: boolean) =>
    layout.boxes
      .filter((box) => (box.form === 'open') === open)
      .map((box) => <StateBox key={box.state.id} box={box} marks={marks} selected={box.state.id === selected} />);
  return (
    <>
      {boxes(true)}
      {layout.lines.map((line, i) => (
        <ArrowLine key={i} line={line} marks={marks} />
      ))}
      {boxes(false)}
    </>
  );
}

function StateBox({ box, marks, selected }: { box: Box; marks: Marks; selected: boolean }) {
  const { state, caption, form, width, height } = box;
  const flags = { active: marks.active.has(state.id), visited: marks.visited?.has(state.id), selected };
  const middle = form === 'open' ? 19 : height / 2;
  const left = caption.icon ? 36 : 13;
  const stacked = caption.detail && form !== 'open';
  const runs = form === 'open' ? 0 : marks.counts?.get(state.id);
  return (
    <g
      class={`state ${form} ${classes({ ...flags, final: state.doc.type === 'final' })}`}
      data-state={state.id}
      data-path={state.path}
      transform={`translate(${box.x} ${box.y})`}
    >
      {form === 'folded' && <rect class="box" x={4} y={4} width={width} height={height} rx={8} />}
      <rect class="box" width={width} height={height} rx={state.doc.type === 'final' || form === 'any' ? middle : 8} />
      {caption.icon && <path class="glyph" d={icons[caption.icon]} transform={`translate(12 ${middle - 8})`} />}
      <text class="title" x={left} y={stacked ? middle - 7 : middle}>
        {caption.title}
        {caption.detail && (
          <tspan class="detail" {...(stacked ? { x: left, y: middle + 9 } : { dx: 8 })}>
            {caption.detail}
          </tspan>
        )}
      </text>
      {(form === 'open' || form === 'folded') && (
        <g class="fold" data-fold transform={`translate(${width - 26} ${middle - 8})`}>
          <rect x={-4} y={-4} width={24} height={24} rx={5} />
          <path class="glyph" d={form === 'open' ? icons.fold : icons.unfold} />
        </g>
      )}
      {!!runs && (
        <g class="runs" transform={`translate(${width - 2} 0)`}>
          <circle r={11} />
          <text>{runs > 99 ? '99+' : runs}</text>
        </g>
      )}
    </g>
  );
}

function ArrowLine({ line: { points, arrow, label }, marks }: { line: Line; marks: Marks }) {
  const [first, before, last] = [points[0], points.at(-2), points.at(-1)];
  if (!first || !before || !last) return null;
  const among = (ids?: Set<string>) => arrow?.transitions.some(({ id }) => ids?.has(id));
  const angle = (Math.atan2(last.y - before.y, last.x - before.x) * 180) / Math.PI;
  const took = (event: string) =>
    arrow?.transitions.some(({ id, doc }) => eventOf(doc) === event && marks.taken?.has(id));
  const words = arrow && labelOf(arrow);
  return (
    <g class={`arrow ${classes({ taken: among(marks.taken), latest: among(marks.latest) })}`}>
      <path class="shaft" d={rounded(points)} />
      <path class="head" d="M0 0L-7 4V-4z" transform={`translate(${last.x} ${last.y}) rotate(${angle})`} />
      {!arrow && <circle class="head" cx={first.x} cy={first.y} r={4} />}
      {label && <rect {...label} rx={5} />}
      {words && label && (
        <text y={label.y - 1}>
          {words.events.map((event) => (
            <tspan key={event} class={classes({ taken: took(event) })} x={label.x + label.width / 2} dy={lineHeight}>
              {event}
            </tspan>
          ))}
          <tspan class="guard" x={label.x + label.width / 2} dy={lineHeight}>
            {words.guard}
          </tspan>
        </text>
      )}
    </g>
  );
}

/** Gives the path through points, with its corners rounded. */
function rounded(points: ElkPoint[]): string {
  const toward = (from: ElkPoint, to: ElkPoint) => {
    const share = Math.min(0.5, 8 / Math.hypot(to.x - from.x, to.y - from.y));
    return `${from.x + (to.x - from.x) * share} ${from.y + (to.y - from.y) * share}`;
  };
  const parts = points.map((point, i) => {
    const [before, after] = [points[i - 1], points[i + 1]];
    if (!before || !after) return `${before ? 'L' : 'M'}${point.x} ${point.y}`;
    return `L${toward(point, before)}Q${point.x} ${point.y} ${toward(point, after)}`;
  });
  return parts.join('');
}
