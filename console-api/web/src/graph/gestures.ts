import { useRef } from 'preact/hooks';
import { panned, type View, zoomed } from './view';

type On<E> = E & { currentTarget: HTMLElement };

// A pointer that travels less than this has tapped.
const slop = 5;

/** Gives the handlers by which dragging pans a frame, and pinching or Ctrl and the wheel zooms it. */
export function useGestures(move: (change: (view: View) => View) => void, onTap: (target: Element) => void) {
  const { current: touch } = useRef({ pointers: new Map<number, PointerEvent>(), travel: 0 });

  function zoom(event: On<MouseEvent>, factor: number, around: MouseEvent) {
    const { left, top } = event.currentTarget.getBoundingClientRect();
    move((view) => zoomed(view, factor, around.clientX - left, around.clientY - top));
  }
  const lift = (event: PointerEvent) => touch.pointers.delete(event.pointerId);

  return {
    onPointerDown(event: PointerEvent) {
      if (event.button !== 0) return;
      if (touch.pointers.size === 0) touch.travel = 0;
      touch.pointers.set(event.pointerId, event);
    },
    onPointerMove(event: On<PointerEvent>) {
      const before = touch.pointers.get(event.pointerId);
      if (!before) return;
      touch.pointers.set(event.pointerId, event);
      touch.travel += distance(before, event);
      if (touch.travel < slop) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      const other = [...touch.pointers.values()].find((pointer) => pointer !== event);
      if (other) zoom(event, distance(event, other) / distance(before, other), other);
      else move((view) => panned(view, event.clientX - before.clientX, event.clientY - before.clientY));
    },
    onPointerUp(event: PointerEvent) {
      if (lift(event) && touch.travel < slop) onTap(event.target as Element);
    },
    onPointerCancel: lift,
    onPointerLeave: lift,
    onWheel(event: On<WheelEvent>) {
      const zooms = event.ctrlKey || event.metaKey;
      // Until the graph has the focus, the wheel scrolls the page past it.
      if (!zooms && document.activeElement !== event.currentTarget) return;
      event.preventDefault();
      if (zooms) zoom(event, 1.01 ** -Math.max(-25, Math.min(25, event.deltaY)), event);
      else move((view) => panned(view, -event.deltaX, -event.deltaY));
    },
  };
}

function distance(a: PointerEvent, b: PointerEvent): number {
  return Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
}
