// The graph itself, at full size.
import { percent, typeTitle } from "../format";
import { Icon } from "../ui/icon";
import { lineOf } from "../ui/order";
import type { Box, Drawing, PlacedEdge, PlacedNode } from "./layout";

function styleOf({ left, top, width, height }: Box) {
  return { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` };
}

export interface Marks {
  selected: string | undefined;
  /** The one node that Tab stops at. */
  current: string | undefined;
  /** If there are any, the others fade. */
  lit: readonly string[] | undefined;
}

function NodeCard(props: {
  placed: PlacedNode;
  marks: Marks;
  mostBusy: number;
  onSelect: (name: string) => void;
}) {
  const { node, facts, stages } = props.placed;
  const { selected, current, lit } = props.marks;
  const faded = lit && !lit.includes(node.name);
  return (
    <button
      type="button"
      class={`node ${node.effect.kind}${node.inside ? " inside" : ""}${faded ? " faded" : ""}`}
      style={styleOf(props.placed)}
      data-node={node.name}
      title={node.name}
      aria-pressed={node.name === selected}
      tabIndex={node.name === current ? 0 : -1}
      onClick={() => props.onSelect(node.name)}
    >
      <span class="node-head">
        <span class="badge">
          <Icon name={node.type} />
        </span>
        <b>{node.name}</b>
        <small>
          {typeTitle(node.type)} · {stages}
        </small>
      </span>
      {facts.length > 0 && (
        <span class="node-facts">
          {facts.map(({ icon, text, tone }) => (
            <span key={text} class={`fact ${tone ?? ""}`} title={text}>
              <Icon name={icon} />
              <span>{text}</span>
              {icon === "measure" && (
                <span class="bar">
                  <i style={{ width: percent(node.busy_seconds ?? 0, props.mostBusy) }} />
                </span>
              )}
            </span>
          ))}
        </span>
      )}
    </button>
  );
}

function Line({ placed, mostRows }: { placed: PlacedEdge; mostRows: number }) {
  const kind = lineOf(placed.edge);
  const { rows } = placed.label;
  const share = rows === undefined ? 0.25 : Math.sqrt(rows / Math.max(mostRows, 1));
  const width = { unordered: 1, ordered: 1.6, "per-file": 4 }[kind] + 3.4 * share;
  const head = kind === "unordered" ? kind : "ordered";
  return (
    <g class={`edge ${kind}`}>
      <path d={placed.path} stroke-width={width} marker-end={`url(#${head}-head)`} />
      {kind === "per-file" && <path class="gap" d={placed.path} stroke-width={width / 3} />}
    </g>
  );
}

export function Sheet(props: { drawing: Drawing; marks: Marks; onSelect: (name: string) => void }) {
  const { nodes, edges, width, height } = props.drawing;
  const mostBusy = Math.max(...nodes.map(({ node }) => node.busy_seconds ?? 0));
  const mostRows = Math.max(0, ...edges.map(({ label }) => label.rows ?? 0));
  return (
    <>
      <svg width={width} height={height} aria-hidden="true">
        {["ordered", "unordered"].map((kind) => (
          <marker
            key={kind}
            id={`${kind}-head`}
            class={`head ${kind}`}
            markerUnits="userSpaceOnUse"
            markerWidth="12"
            markerHeight="8"
            refX="6"
            refY="1"
          >
            <path d="M0 0h12L6 8z" />
          </marker>
        ))}
        {edges.map((placed, i) => (
          <Line key={i} placed={placed} mostRows={mostRows} />
        ))}
      </svg>
      {edges.map(
        (placed, i) =>
          placed.width > 0 && (
            <div
              key={i}
              class={`edge-label ${lineOf(placed.edge)}`}
              style={styleOf(placed)}
              data-from={placed.edge.from}
              data-to={placed.edge.to}
              title={placed.label.order}
            >
              {placed.label.order && <b>{placed.label.order}</b>}
              {placed.label.detail && <span>{placed.label.detail}</span>}
            </div>
          ),
      )}
      {nodes.map((placed) => (
        <NodeCard
          key={placed.node.name}
          placed={placed}
          marks={props.marks}
          mostBusy={mostBusy}
          onSelect={props.onSelect}
        />
      ))}
    </>
  );
}
