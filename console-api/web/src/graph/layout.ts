import type { ElkExtendedEdge, ElkNode, ElkPoint, ElkShape } from 'elkjs/lib/elk-api';
import { type Caption, captionOf, labelOf } from './caption';
import { arrange } from './elk';
import type { Arrow, Outline } from './outline';
import type { State } from './tree';

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Box extends Rect {
  state: State;
  caption: Caption;
  /** "open" holds other boxes, and "any" is the root as an arrow's end. */
  form: 'plain' | 'open' | 'folded' | 'any';
}

export interface Line {
  points: ElkPoint[];
  /** Absent for the line that marks an initial state. */
  arrow?: Arrow;
  label?: Rect;
}

export interface Layout {
  width: number;
  height: number;
  /** Outer boxes first. */
  boxes: Box[];
  lines: Line[];
}

export const lineHeight = 14;

// ELK reads spacing from each container, and not from the one around it.
const spacing = {
  'elk.spacing.nodeNode': '20',
  'elk.spacing.edgeNode': '16',
  'elk.spacing.edgeEdge': '10',
  'elk.spacing.edgeLabel': '2',
  'elk.spacing.nodeSelfLoop': '16',
  'elk.layered.spacing.nodeNodeBetweenLayers': '16',
  'elk.layered.spacing.edgeNodeBetweenLayers': '14',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
  'elk.layered.cycleBreaking.strategy': 'DEPTH_FIRST',
};

const ruler = document.createElement('canvas').getContext('2d') as CanvasRenderingContext2D;

/** The fonts given here match those of graph.css. */
function measure(text: string | undefined, font: string): number {
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return Math.ceil(ruler.measureText(text ?? '').width);
}

export async function layOut({ root, folded, arrows }: Outline): Promise<Layout> {
  const contents = new Map<string, Omit<Box, keyof Rect>>();
  const edges = arrows.map(edgeOf);

  function nodeOf(state: State): ElkNode {
    const form = folded.has(state.id) ? 'folded' : state.inside.length > 0 ? 'open' : 'plain';
    const caption = captionOf(state, form === 'folded');
    const [title, detail] = [measure(caption.title, '600 13px'), measure(caption.detail, '11px')];
    const frame = 26 + (caption.icon ? 24 : 0) + (form === 'plain' ? 0 : 24);
    contents.set(state.id, { state, caption, form });
    if (form !== 'open') return { id: state.id, width: Math.max(title, detail, 56) + frame, height: detail ? 46 : 36 };
    // ELK does not widen a container for its heading, so the padding makes room.
    const children = childrenOf(state);
    const widest = Math.max(...children.map((child) => child.width ?? 110));
    const side = Math.max(16, (title + detail + frame + 8 - widest) / 2);
    const padding = `[top=44,left=${side},bottom=16,right=${side}]`;
    return { id: state.id, children, layoutOptions: { ...spacing, 'elk.padding': padding } };
  }

  function childrenOf({ id, inside, initial }: State): ElkNode[] {
    if (!initial) return inside.map(nodeOf);
    edges.push({ id: `${id}-initial`, sources: [`${id}-dot`], targets: [initial.id] });
    return [{ id: `${id}-dot`, width: 8, height: 1 }, ...inside.map(nodeOf)];
  }

  const children = childrenOf(root);
  if (children.length === 0 || arrows.some(({ source, target }) => source === root || target === root)) {
    contents.set(root.id, { state: root, caption: { title: 'any state' }, form: 'any' });
    children.push({ id: root.id, width: 88, height: 28 });
  }
  const layoutOptions = {
    ...spacing,
    'elk.algorithm': 'layered',
    'elk.direction': 'DOWN',
    'elk.hierarchyHandling': 'INCLUDE_CHILDREN',
    'elk.json.shapeCoords': 'ROOT',
    'elk.json.edgeCoords': 'ROOT',
  };
  const graph = await arrange({ id: 'graph', layoutOptions, children, edges });

  const boxesIn = (node: ElkNode): Box[] => {
    const content = contents.get(node.id);
    return [...(content ? [{ ...rectOf(node), ...content }] : []), ...(node.children ?? []).flatMap(boxesIn)];
  };
  const lines = (graph.edges ?? []).map(({ sections = [], labels = [] }, i) => ({
    points: sections.flatMap((section) => [section.startPoint, ...(section.bendPoints ?? []), section.endPoint]),
    arrow: arrows[i],
    label: labels[0] && rectOf(labels[0]),
  }));
  return { ...rectOf(graph), boxes: boxesIn(graph), lines };
}

function edgeOf(arrow: Arrow, index: number): ElkExtendedEdge {
  const { events, guard } = labelOf(arrow);
  const width = Math.max(measure(guard, '11px'), ...events.map((event) => measure(event, '500 11.5px')));
  const height = (events.length + (guard ? 1 : 0)) * lineHeight;
  const label = {
    text: events.join(),
    width: width + 10,
    height: height + 4,
    layoutOptions: { 'elk.edgeLabels.inline': 'true' },
  };
  return { id: `e${index}`, sources: [arrow.source.id], targets: [arrow.target.id], labels: [label] };
}

function rectOf({ x = 0, y = 0, width = 0, height = 0 }: ElkShape): Rect {
  return { x, y, width, height };
}
