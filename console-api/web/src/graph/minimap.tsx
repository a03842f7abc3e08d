import type { Layout } from './layout';
import type { Size, View } from './view';

const side = 120;

/** Shows where the frame is in a drawing that is much larger than it. */
export function Minimap(props: { layout: Layout; active: Set<string>; view: View; frame: Size }) {
  const { layout, active, view, frame } = props;
  const [width, height] = [frame.width / view.scale, frame.height / view.scale];
  if (layout.width < 1.6 * width && layout.height < 1.6 * height) return null;
  const scale = side / Math.max(layout.width, layout.height);
  return (
    <svg
      class="minimap"
      aria-hidden="true"
      width={Math.max(32, layout.width * scale)}
      height={Math.max(32, layout.height * scale)}
      viewBox={`0 0 ${layout.width} ${layout.height}`}
      preserveAspectRatio="none"
    >
      {layout.boxes.map(
        ({ state, form, caption: _, ...rect }) =>
          form !== 'open' && <rect key={state.id} class={active.has(state.id) ? 'active' : undefined} {...rect} />,
      )}
      <rect class="frame" x={-view.x / view.scale} y={-view.y / view.scale} width={width} height={height} />
    </svg>
  );
}
