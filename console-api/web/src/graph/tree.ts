// A Tree is a Machine and its child Machines as one, in which every state has its own id.
import { isObject, type Json } from '../api/json';
import type { Child, MachineDoc, StateDoc, TransitionDoc, WorkspaceDoc } from '../api/shapes';

export interface State {
  id: string;
  /** The keys from the top, as "work.review". */
  path: string;
  doc: StateDoc;
  parent?: State;
  /** Its own states, and then those of each child Machine. */
  inside: State[];
  /** Its own states, by key. */
  byKey: Map<string, State>;
  /** The root of each child Machine, by invoke id. A state that only runs one stands for its root. */
  machines: Map<string, Pick<State, 'id' | 'byKey' | 'machines'>>;
  initial?: State;
  /** Is set on the state that runs a Workspace's body. */
  workspace?: WorkspaceDoc;
  transitions: Transition[];
}

export interface Transition {
  /** What a step's `taken` calls it. */
  id: string;
  doc: TransitionDoc;
  source: State;
  target?: State;
}

export interface Tree {
  root: State;
  /** Every state but the root, parents first. */
  states: State[];
}

/** Which states a run is in. */
export interface Position {
  value: Json;
  children?: Child[];
}

/** All of a Pool's workers are drawn as one. No invoke has this id. */
const anyWorker = '';

/** The phases before a Sandbox is ready are the same in every Workspace, and are drawn as one state. */
const phases = ['placing', 'provisioning', 'attaching'];
const preparing = {
  key: 'preparing',
  description: 'Waits for capacity, starts the Sandbox and clones the Repo Slots.',
};

export function treeOf(machine: MachineDoc): Tree {
  const states: State[] = [];

  function create(doc: StateDoc, parent?: State): State {
    const path = parent?.path ? `${parent.path}.${doc.key}` : doc.key;
    const links = { inside: [], byKey: new Map(), machines: new Map(), transitions: [] };
    const state: State = { id: `s${states.length}`, path, doc, parent, ...links };
    if (!parent) return { ...state, id: 'root', path: '' };
    parent.inside.push(state);
    states.push(state);
    return state;
  }

  function addMachine(doc: MachineDoc, root: State, prefix: string) {
    const byId = new Map<string, State>();
    const fill = (source: StateDoc, state: State) => {
      const own = { id: state.id, byKey: new Map<string, State>(), machines: new Map() };
      byId.set(source.id, state);
      for (const inner of source.states) {
        const isPhase = doc.workspace && phases.includes(inner.key);
        const drawn = isPhase && own.byKey.get(source.initial ?? '');
        const created = drawn || create(isPhase ? { ...inner, ...preparing } : inner, state);
        own.byKey.set(inner.key, Object.assign(created, fill(inner, created)));
      }
      state.initial = own.byKey.get(source.initial ?? '');
      for (const child of source.children) {
        if (doc.workspace) state.workspace = doc.workspace;
        const alone = source.states.length === 0 && source.children.length === 1;
        const host = alone ? state : create({ ...child.machine.root, key: child.id }, state);
        own.machines.set(child.worker ? anyWorker : child.id, addMachine(child.machine, host, `${prefix}${child.id}/`));
      }
      return own;
    };
    const own = fill(doc.root, root);
    for (const transition of doc.transitions) {
      const source = byId.get(transition.source);
      const target = byId.get(transition.targets[0] ?? '');
      if (doc.workspace && source === target) continue;
      source?.transitions.push({ id: prefix + transition.id, doc: transition, source, target });
    }
    return own;
  }

  const root = create(machine.root);
  Object.assign(root, addMachine(machine, root, ''));
  return { root, states };
}

/** Gives the ids of the states that a run is in, at every depth. */
export function activeIn(tree: Tree, position: Position): Set<string> {
  const active = new Set<string>();
  const enter = (state: Pick<State, 'id' | 'byKey' | 'machines'>, value: Json, children: Child[]) => {
    active.add(state.id);
    const below = typeof value === 'string' ? { [value]: {} } : isObject(value) ? value : {};
    for (const [key, inner] of Object.entries(below)) {
      const next = state.byKey.get(key);
      if (next) enter(next, inner, children);
    }
    for (const child of children) {
      const root = state.machines.get(child.id) ?? state.machines.get(anyWorker);
      if (root) enter(root, child.value, child.children);
    }
  };
  enter(tree.root, position.value, position.children ?? []);
  active.delete(tree.root.id);
  return active;
}

/** Lists the states around one, the nearest first, without the root. */
export function ancestors(state: State): State[] {
  return state.parent?.parent ? [state.parent, ...ancestors(state.parent)] : [];
}

/** Names the innermost states of a position, such as "work.review". */
export function stateNames({ value, children = [] }: Position): string[] {
  const leaves = (at: Json): string[] => {
    if (!isObject(at)) return typeof at === 'string' ? [at] : [];
    return Object.entries(at).flatMap(([key, inner]) => {
      const below = leaves(inner);
      return below.length > 0 ? below.map((name) => `${key}.${name}`) : key;
    });
  };
  const [first] = children;
  // Around a Workspace's body, the words are jr2's and always the same.
  if (value === 'running' && children.length === 1 && first?.id === 'body') return stateNames(first);
  const own = leaves(value);
  const inner = children.flatMap((child) => stateNames(child).map((name) => `${child.id} › ${name}`));
  return [...own.filter((name) => !children.some((child) => child.id === name)), ...inner];
}
