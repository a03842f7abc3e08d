import type { Rect } from './layout';

export interface Size {
  width: number;
  height: number;
}

/** Where a drawing lies in its frame: moved by x and y, after it is scaled. */
export interface View {
  x: number;
  y: number;
  scale: number;
}

const margin = 16;
// Below this scale a state's name is hard to read.
const legible = 0.68;
const clamp = (value: number, least: number, most: number) => Math.min(most, Math.max(least, value));

export function centered(frame: Size, on: Rect, scale: number): View {
  return {
    x: frame.width / 2 - (on.x + on.width / 2) * scale,
    y: frame.height / 2 - (on.y + on.height / 2) * scale,
    scale,
  };
}

export function fitted(frame: Size, { width, height }: Size): View {
  const scale = Math.min(1.1, (frame.width - 2 * margin) / width, (frame.height - 2 * margin) / height);
  return centered(frame, { x: 0, y: 0, width, height }, Math.max(scale, 0.01));
}

/** Shows the whole drawing if it can be read that way, and else the part around focus. */
export function readable(frame: Size, drawing: Size, focus: Rect | undefined): View {
  const whole = fitted(frame, drawing);
  if (whole.scale >= legible || !focus) return whole;
  const { x, y, scale } = centered(frame, focus, 0.85);
  const within = (offset: number, room: number) =>
    room > 2 * margin ? room / 2 : clamp(offset, room - margin, margin);
  return {
    x: within(x, frame.width - drawing.width * scale),
    y: within(y, frame.height - drawing.height * scale),
    scale,
  };
}

export function panned(view: View, x: number, y: number): View {
  return { ...view, x: view.x + x, y: view.y + y };
}

/** Zooms around a point of the frame, which stays where it is. */
export function zoomed(view: View, factor: number, x: number, y: number): View {
  const scale = clamp(view.scale * factor, Math.min(0.05, view.scale), 2.5);
  const by = scale / view.scale;
  return { x: x - (x - view.x) * by, y: y - (y - view.y) * by, scale };
}
