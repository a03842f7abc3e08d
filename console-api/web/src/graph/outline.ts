// An Outline is what is drawn of a Tree, once some states are folded.
import { ancestors, type State, type Transition, type Tree } from './tree';

/** One arrow, for all the transitions between two states. The root as an end stands for "any state". */
export interface Arrow {
  source: State;
  target: State;
  transitions: Transition[];
}

export interface Outline {
  root: State;
  folded: Set<string>;
  arrows: Arrow[];
}

// A Machine with more states than this starts out folded, but for where its run is.
const few = 40;

/** Decides which states are folded. The person's own choices come first. */
export function foldedIn(tree: Tree, active: Set<string>, chosen: Map<string, boolean>): Set<string> {
  const folds = (state: State) => chosen.get(state.id) ?? (tree.states.length > few && !active.has(state.id));
  return new Set(tree.states.filter((state) => state.inside.length > 0 && folds(state)).map((state) => state.id));
}

export function outlineOf(tree: Tree, folded: Set<string>): Outline {
  const drawnAs = (state: State) => ancestors(state).findLast((outer) => folded.has(outer.id)) ?? state;
  const arrows = new Map<string, Arrow>();
  for (const transition of [tree.root, ...tree.states].flatMap((state) => state.transitions)) {
    if (!transition.target) continue;
    const [source, target] = [drawnAs(transition.source), drawnAs(transition.target)];
    const hidden = source === target && (source !== transition.source || target !== transition.target);
    if (hidden) continue;
    const key = `${source.id} ${target.id}`;
    const arrow = arrows.get(key) ?? { source, target, transitions: [] };
    arrow.transitions.push(transition);
    arrows.set(key, arrow);
  }
  return { root: tree.root, folded, arrows: [...arrows.values()] };
}
