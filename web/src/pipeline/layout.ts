// Where dagre puts the nodes, the edges and their labels. Sizes agree with styles/graph.css.
import { Graph, layout, type Point } from "@dagrejs/dagre";
import type { Edge, Plan, PlanNode } from "../model";
import { type EdgeLabel, type Fact, factsOf, labelOf, stagesText } from "./facts";

const NODE_WIDTH = 224;
const HEAD_HEIGHT = 52;
const FACT_HEIGHT = 19;
const FACTS_PADDING = 12;
const LABEL = { letter: 6.3, padding: 18, line: 16, mostWidth: NODE_WIDTH };
/** Past this, the layout would hold the page up for many seconds. */
export const MOST_NODES = 600;

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

export interface PlacedNode extends Box {
  node: PlanNode;
  facts: Fact[];
  stages: string;
}

export interface PlacedEdge extends Box {
  edge: Edge;
  label: EdgeLabel;
  path: string;
}

export interface Drawing {
  width: number;
  height: number;
  nodes: PlacedNode[];
  edges: PlacedEdge[];
}

function labelSize({ order, detail }: EdgeLabel) {
  const lines = [order, detail].filter(Boolean);
  if (lines.length === 0) return { width: 0, height: 0 };
  const letters = Math.max(order.length, detail.length);
  return {
    width: Math.min(letters * LABEL.letter + LABEL.padding, LABEL.mostWidth),
    height: lines.length * LABEL.line + 6,
  };
}

function boxOf(placed: { x?: number; y?: number; width?: number; height?: number }): Box {
  const { x = 0, y = 0, width = 0, height = 0 } = placed;
  return { left: Math.round(x - width / 2), top: Math.round(y - height / 2), width, height };
}

/** Where an edge that heads for `x` meets a side of the box. */
function footOn(box: Box, x: number): number {
  const middle = box.left + box.width / 2;
  const reach = box.width * 0.36;
  return middle + reach * Math.tanh((x - middle) / (3 * reach));
}

/** From the bottom of one box to the top of the other, upright at each point between. */
function pathOf(from: Box, between: Point[], to: Box): string {
  const [first, last] = [between[0], between.at(-1)];
  const start = { x: footOn(from, first?.x ?? to.left), y: from.top + from.height };
  const end = { x: footOn(to, last?.x ?? from.left), y: to.top - 7 };
  let before = start;
  let path = `M${start.x} ${start.y}`;
  for (const point of [...between, end]) {
    const y = (before.y + point.y) / 2;
    path += `C${before.x} ${y} ${point.x} ${y} ${point.x} ${point.y}`;
    before = point;
  }
  return path;
}

/** dagre often puts what was written first at the right. */
function mirror(graph: Graph) {
  const edges = graph.edges().map((edge) => graph.edge(edge));
  const nodes = graph.nodes().map((node) => graph.node(node));
  // A point can be listed twice.
  for (const each of new Set([...nodes, ...edges, ...edges.flatMap(({ points }) => points)])) {
    if (each.x !== undefined) each.x = graph.graph().width - each.x;
  }
}

export function draw(plan: Plan): Drawing {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ nodesep: 28, edgesep: 18, ranksep: 52, marginx: 24, marginy: 32 });
  // By index, as a name can be any text.
  const index = new Map(plan.nodes.map(({ name }, i) => [name, i]));
  const id = (name: string) => `n${index.get(name)}`;

  const nodes = plan.nodes.map((node) => {
    const facts = factsOf(node, plan);
    const below = facts.length > 0 ? facts.length * FACT_HEIGHT + FACTS_PADDING : 0;
    graph.setNode(id(node.name), { width: NODE_WIDTH, height: HEAD_HEIGHT + below });
    return { node, facts, stages: stagesText(node, plan) };
  });
  const edges = plan.edges.map((edge, i) => {
    const label = labelOf(edge, plan.nodes[index.get(edge.from) ?? -1]);
    graph.setEdge(id(edge.from), id(edge.to), { ...labelSize(label), labelpos: "c" }, `e${i}`);
    return { edge, label };
  });
  layout(graph);
  const sources = plan.nodes.filter(({ type }) => type === "source");
  const [first, last] = [sources[0], sources.at(-1)].map((each) =>
    graph.node(id(each?.name ?? "")),
  );
  if (first?.x > last?.x) mirror(graph);

  const place = (name: string) => boxOf(graph.node(id(name)));
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    nodes: nodes.map((each) => ({ ...each, ...place(each.node.name) })),
    edges: edges.map(({ edge, label }, i) => {
      const placed = graph.edge(id(edge.from), id(edge.to), `e${i}`);
      const path = pathOf(place(edge.from), placed.points.slice(1, -1), place(edge.to));
      return { edge, label, path, ...boxOf(placed) };
    }),
  };
}

/** The node that an arrow key leads to: along an edge, or beside this one. */
export function neighbour(drawing: Drawing, from: PlacedNode, key: string): PlacedNode | undefined {
  const { name } = from.node;
  const joined = (a: string, b: string) =>
    drawing.edges.some(({ edge }) => edge.from === a && edge.to === b);
  const isCandidate: Record<string, (other: PlacedNode) => boolean> = {
    ArrowUp: (other) => joined(other.node.name, name),
    ArrowDown: (other) => joined(name, other.node.name),
    ArrowLeft: (other) => other.left < from.left,
    ArrowRight: (other) => other.left > from.left,
  };
  const middle = (box: Box) => box.top + box.height / 2;
  const distance = (other: Box) =>
    Math.abs(other.left - from.left) + 50 * Math.abs(middle(other) - middle(from));
  return drawing.nodes
    .filter(isCandidate[key] ?? (() => false))
    .sort((a, b) => distance(a) - distance(b))[0];
}
